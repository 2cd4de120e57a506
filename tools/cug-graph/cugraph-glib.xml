<?xml version="1.0" encoding="UTF-8"?>
<!-- SPDX-License-Identifier: LGPL-2.1-or-later -->
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-cugraph-archive">
    <comment>CUDA graph archive</comment>
    <generic-icon name="application-x-executable"/>
    <magic priority="50">
      <match type="string" offset="0" value="\211CUG\r\n\032\n"/>
    </magic>
    <glob pattern="*.cug"/>
  </mime-type>
</mime-info>
