# SPDX-License-Identifier: LGPL-2.1-or-later

overrides_dir = python_site_dir / 'gi' / 'overrides'

# The modules that define public names, for the stubs. Mixins must come first.
python_override = files(
  '_cug_mixins.py',
  '_cug_archive.py',
  '_cug_profile.py',
  '_cug_builder.py',
  '_cug_graphs.py',
  '_cug_kernels.py',
  '_cug_ledger.py',
  '_cug_memory.py',
  '_cug_nodes.py',
  '_cug_streams.py',
  '_cug_torch_function.py',
)

# What a Python program needs in order to use the build tree.
python_targets = [
  gir[1],
  shared_module('_cug', python_extension_sources,
    name_prefix: '',
    name_suffix: 'abi3.so',
    dependencies: [
      cugraph_dep,
      math_dep,
      threads_dep,
      python_deps,
    ],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: overrides_dir,
  ),
]

foreach module : [
  'Cug.py',
  '_cug_access.py',
  '_cug_archive.py',
  '_cug_async.py',
  '_cug_builder.py',
  '_cug_claims.py',
  '_cug_cupy.py',
  '_cug_drawing.py',
  '_cug_exports.py',
  '_cug_graphs.py',
  '_cug_interop.py',
  '_cug_kernels.py',
  '_cug_ledger.py',
  '_cug_memory.py',
  '_cug_mixins.py',
  '_cug_nodes.py',
  '_cug_profile.py',
  '_cug_publish.py',
  '_cug_resources.py',
  '_cug_streams.py',
  '_cug_toolkit.py',
  '_cug_torch.py',
  '_cug_torch_blocks.py',
  '_cug_torch_cache.py',
  '_cug_torch_calls.py',
  '_cug_torch_capture.py',
  '_cug_torch_function.py',
  '_cug_torch_history.py',
  '_cug_torch_hosts.py',
  '_cug_torch_memories.py',
  '_cug_torch_outputs.py',
  '_cug_torch_plain.py',
  '_cug_torch_pools.py',
  '_cug_torch_ports.py',
  '_cug_torch_private.py',
  '_cug_torch_random.py',
  '_cug_torch_recording.py',
  '_cug_torch_rehearsal.py',
  '_cug_torch_replay.py',
  '_cug_torch_results.py',
  '_cug_torch_schemas.py',
  '_cug_torch_sites.py',
  '_cug_torch_spans.py',
  '_cug_torch_stand_ins.py',
  '_cug_torch_state.py',
  '_cug_torch_trees.py',
  '_cug_values.py',
  '_cug_waits.py',
]
  python_targets += import('fs').copyfile(module, install: true, install_dir: overrides_dir)
endforeach
