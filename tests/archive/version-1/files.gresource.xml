<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/version-1">
    <file>ledger.cug</file>
    <file>with-code.cug</file>
    <file>without-code.cug</file>
  </gresource>
</gresources>
