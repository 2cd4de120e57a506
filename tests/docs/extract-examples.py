# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the reference's examples as C functions: extract-examples.py OUTPUT SOURCE..."""

import sys
from pathlib import Path

from comments import list_examples

FUNCTION = """\
EXAMPLE (example_{number})
{{
  {{
#line {example.line} "{example.path}"
{example.source}  }}
  return error;
}}
"""
ENTRY = '  {{ "{example.name}", example_{number}, {needs_nccl:d} }},'

output, *sources = sys.argv[1:]
examples = list(enumerate(list_examples(map(Path, sources))))
Path(output).write_text("\n".join([
    '#include "docs/examples.h"\n',
    *(FUNCTION.format(number=number, example=example) for number, example in examples),
    "const Example examples[] = {",
    *(ENTRY.format(number=number, example=example, needs_nccl="cug_communicator_" in example.source)
      for number, example in examples),
    "  { NULL },",
    "};\n",
]), "utf-8")
