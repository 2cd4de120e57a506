/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gio/gio.h>

#include "cug-version-macros.h"

G_BEGIN_DECLS

typedef struct _CugAllocNode CugAllocNode;
typedef struct _CugArchive CugArchive;
typedef struct _CugBlas CugBlas;
typedef struct _CugBuffer CugBuffer;
typedef struct _CugChildGraphNode CugChildGraphNode;
typedef struct _CugCollectiveNode CugCollectiveNode;
typedef struct _CugCommunicator CugCommunicator;
typedef struct _CugCondition CugCondition;
typedef struct _CugConditionalNode CugConditionalNode;
typedef struct _CugDevice CugDevice;
typedef struct _CugDeviceMemoryResource CugDeviceMemoryResource;
typedef struct _CugEmptyNode CugEmptyNode;
typedef struct _CugEvent CugEvent;
typedef struct _CugEventRecordNode CugEventRecordNode;
typedef struct _CugEventWaitNode CugEventWaitNode;
typedef struct _CugForeignNode CugForeignNode;
typedef struct _CugFreeNode CugFreeNode;
typedef struct _CugGemmNode CugGemmNode;
typedef struct _CugGraph CugGraph;
typedef struct _CugGraphBuilder CugGraphBuilder;
typedef struct _CugGraphExec CugGraphExec;
typedef struct _CugHostNode CugHostNode;
typedef struct _CugIfNode CugIfNode;
typedef struct _CugLedger CugLedger;
typedef struct _CugKernel CugKernel;
typedef struct _CugKernelNode CugKernelNode;
typedef struct _CugLaunchConfig CugLaunchConfig;
typedef struct _CugMemcpyNode CugMemcpyNode;
typedef struct _CugMemoryResource CugMemoryResource;
typedef struct _CugMemsetNode CugMemsetNode;
typedef struct _CugNode CugNode;
typedef struct _CugParameter CugParameter;
typedef struct _CugPinnedMemoryResource CugPinnedMemoryResource;
typedef struct _CugPoolMemoryResource CugPoolMemoryResource;
typedef struct _CugPort CugPort;
typedef struct _CugProfile CugProfile;
typedef struct _CugProfileEntry CugProfileEntry;
typedef struct _CugProgram CugProgram;
typedef struct _CugProgramOptions CugProgramOptions;
typedef struct _CugStream CugStream;
typedef struct _CugStridedView CugStridedView;
typedef struct _CugSwitchNode CugSwitchNode;
typedef struct _CugUnifiedMemoryResource CugUnifiedMemoryResource;
typedef struct _CugWhileNode CugWhileNode;
typedef struct _CugWorkspace CugWorkspace;

/**
 * CugDeviceKind:
 * @CUG_DEVICE_KIND_CUDA: an NVIDIA GPU
 * @CUG_DEVICE_KIND_CPU: the built-in device that runs on the host
 *
 * What does a device's work.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_DEVICE_KIND_CUDA,
  CUG_DEVICE_KIND_CPU,
} CugDeviceKind;

/**
 * CugDataType:
 * @CUG_DATA_TYPE_NONE: no number: `void`, a struct, a pointer, or an undeclared type
 * @CUG_DATA_TYPE_BOOL: one byte that is 0 or 1
 * @CUG_DATA_TYPE_INT8: a signed 8-bit integer
 * @CUG_DATA_TYPE_UINT8: an unsigned 8-bit integer
 * @CUG_DATA_TYPE_INT16: a signed 16-bit integer
 * @CUG_DATA_TYPE_UINT16: an unsigned 16-bit integer
 * @CUG_DATA_TYPE_INT32: a signed 32-bit integer
 * @CUG_DATA_TYPE_UINT32: an unsigned 32-bit integer
 * @CUG_DATA_TYPE_INT64: a signed 64-bit integer
 * @CUG_DATA_TYPE_UINT64: an unsigned 64-bit integer
 * @CUG_DATA_TYPE_FLOAT16: `__half`
 * @CUG_DATA_TYPE_BFLOAT16: `__nv_bfloat16`
 * @CUG_DATA_TYPE_FLOAT32: `float`
 * @CUG_DATA_TYPE_FLOAT64: `double`
 * @CUG_DATA_TYPE_COMPLEX64: two `float`s, the real part first
 * @CUG_DATA_TYPE_COMPLEX128: two `double`s, the real part first
 * @CUG_DATA_TYPE_FLOAT8_E4M3FN: `__nv_fp8_e4m3`, which has no infinity; not for a kernel's numbers. Since: 1.1
 * @CUG_DATA_TYPE_FLOAT8_E5M2: `__nv_fp8_e5m2`; not for a kernel's numbers. Since: 1.1
 *
 * The type of a number in a view or in a kernel's signature.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_DATA_TYPE_NONE,
  CUG_DATA_TYPE_BOOL,
  CUG_DATA_TYPE_INT8,
  CUG_DATA_TYPE_UINT8,
  CUG_DATA_TYPE_INT16,
  CUG_DATA_TYPE_UINT16,
  CUG_DATA_TYPE_INT32,
  CUG_DATA_TYPE_UINT32,
  CUG_DATA_TYPE_INT64,
  CUG_DATA_TYPE_UINT64,
  CUG_DATA_TYPE_FLOAT16,
  CUG_DATA_TYPE_BFLOAT16,
  CUG_DATA_TYPE_FLOAT32,
  CUG_DATA_TYPE_FLOAT64,
  CUG_DATA_TYPE_COMPLEX64,
  CUG_DATA_TYPE_COMPLEX128,
  CUG_DATA_TYPE_FLOAT8_E4M3FN, /*< nick=float8_e4m3fn >*/
  CUG_DATA_TYPE_FLOAT8_E5M2,   /*< nick=float8_e5m2 >*/
} CugDataType;

/**
 * CugParameterKind:
 * @CUG_PARAMETER_KIND_UNKNOWN: only the size is known, as in a binary that was not declared
 * @CUG_PARAMETER_KIND_SCALAR: a number, a `bool` or an enumeration
 * @CUG_PARAMETER_KIND_VECTOR: a CUDA vector type such as `float4`
 * @CUG_PARAMETER_KIND_STRUCT: any other type that is passed by value
 * @CUG_PARAMETER_KIND_POINTER: a pointer
 *
 * How a kernel takes one of its parameters.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_PARAMETER_KIND_UNKNOWN,
  CUG_PARAMETER_KIND_SCALAR,
  CUG_PARAMETER_KIND_VECTOR,
  CUG_PARAMETER_KIND_STRUCT,
  CUG_PARAMETER_KIND_POINTER,
} CugParameterKind;

/**
 * CugCaptureMode:
 * @CUG_CAPTURE_MODE_RELAXED: other code may make any call, and the capture may end on any thread
 * @CUG_CAPTURE_MODE_THREAD_LOCAL: a call by other code on this thread that cannot be replayed
 *   fails the capture
 * @CUG_CAPTURE_MODE_GLOBAL: so does such a call on any thread
 *
 * How strictly the driver watches other libraries during a capture. This library's own calls are
 * safe in each mode.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_CAPTURE_MODE_RELAXED,
  CUG_CAPTURE_MODE_THREAD_LOCAL,
  CUG_CAPTURE_MODE_GLOBAL,
} CugCaptureMode;

/**
 * CugInstantiateFlags:
 * @CUG_INSTANTIATE_FLAGS_NONE: an update that the driver cannot apply in place is refused
 * @CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD: such an update is applied by building the executable
 *   again, which takes as long as instantiating it
 * @CUG_INSTANTIATE_FLAGS_PARALLEL: only the edges that the data needs are kept, so that sequential
 *   code runs side by side. Kernels must respect `const`, and stay within the buffers that they
 *   are given.
 * @CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS: fills and copies of up to 32 KiB run as kernels, which
 *   start sooner than the copy engines do
 * @CUG_INSTANTIATE_FLAGS_OVERLAP: a kernel that was compiled from source is launched while the one
 *   before it still runs, and waits at its entry. Its program is compiled once more for this, and
 *   disabling it needs a rebuild. It applies from compute capability 9.0 on.
 * @CUG_INSTANTIATE_FLAGS_OPTIMIZE: all the optimisations that the library has, now and in later
 *   releases. It implies %CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD. Since: 1.1
 *
 * How an executable is made. No flag changes the results, or the nodes that the graph shows.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_INSTANTIATE_FLAGS_NONE = 0,
  CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD = 1 << 0,
  CUG_INSTANTIATE_FLAGS_PARALLEL = 1 << 1,
  CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS = 1 << 2,
  CUG_INSTANTIATE_FLAGS_OVERLAP = 1 << 3,
  CUG_INSTANTIATE_FLAGS_OPTIMIZE = 1 << 4,
} CugInstantiateFlags;

/**
 * CugPortDirection:
 * @CUG_PORT_DIRECTION_INPUT: the caller supplies it; the graph may also change it in place
 * @CUG_PORT_DIRECTION_OUTPUT: the graph writes it
 *
 * Which way data passes through a [class@Port].
 *
 * Since: 1.1
 */
typedef enum
{
  CUG_PORT_DIRECTION_INPUT,
  CUG_PORT_DIRECTION_OUTPUT,
} CugPortDirection;

/**
 * CugOperatorFlags:
 * @CUG_OPERATOR_FLAGS_NONE: it uses the arrays that it is given, and any other memory whose address is
 *   among its kernels' arguments
 * @CUG_OPERATOR_FLAGS_EXHAUSTIVE: it uses no array but those, so that the address of another is
 *   stale padding; and it does not use one whose address no kernel is given
 * @CUG_OPERATOR_FLAGS_OPAQUE: it may do more than its arguments show, as a collective does. Its nodes
 *   stay undeclared, and its arrays stay in place.
 * @CUG_OPERATOR_FLAGS_SCRATCH: it keeps nothing in a block with %CUG_BLOCK_FLAGS_SCRATCH, and can be
 *   given a copy
 * @CUG_OPERATOR_FLAGS_SELF_CONTAINED: it works on one stream, and uses no hidden or scratch memory but
 *   what it allocates, so that the address of any other is stale padding. An opaque operator cannot
 *   promise that.
 *
 * What a [class@Ledger] may take for granted about one of a framework's operators.
 *
 * Since: 1.1
 */
typedef enum
{
  CUG_OPERATOR_FLAGS_NONE = 0,
  CUG_OPERATOR_FLAGS_EXHAUSTIVE = 1 << 0,
  CUG_OPERATOR_FLAGS_OPAQUE = 1 << 1,
  CUG_OPERATOR_FLAGS_SCRATCH = 1 << 2,
  CUG_OPERATOR_FLAGS_SELF_CONTAINED = 1 << 3,
} CugOperatorFlags;

/**
 * CugReduction:
 * @CUG_REDUCTION_SUM: the sum
 * @CUG_REDUCTION_PRODUCT: the product
 * @CUG_REDUCTION_MAX: the greatest
 * @CUG_REDUCTION_MIN: the least
 * @CUG_REDUCTION_AVERAGE: the sum divided by the number of ranks, which for integers drops the fraction
 *
 * How a [class@Communicator] combines the ranks' elements.
 *
 * Since: 1.1
 */
typedef enum
{
  CUG_REDUCTION_SUM,
  CUG_REDUCTION_PRODUCT,
  CUG_REDUCTION_MAX,
  CUG_REDUCTION_MIN,
  CUG_REDUCTION_AVERAGE,
} CugReduction;

/**
 * CugBlockFlags:
 * @CUG_BLOCK_FLAGS_NONE: it holds an array
 * @CUG_BLOCK_FLAGS_PORT: it holds an input or an output, and is to become a port
 * @CUG_BLOCK_FLAGS_HIDDEN: unless an operator lists it, it is a library's own, which any operator may
 *   use that is not self-contained
 * @CUG_BLOCK_FLAGS_SCRATCH: it is hidden, and may be a library's scratch memory
 * @CUG_BLOCK_FLAGS_BLANK: no operator expects anything in it, so a file need not store its bytes
 *
 * What a block in a [class@Ledger] is for.
 *
 * Since: 1.1
 */
typedef enum
{
  CUG_BLOCK_FLAGS_NONE = 0,
  CUG_BLOCK_FLAGS_PORT = 1 << 0,
  CUG_BLOCK_FLAGS_HIDDEN = 1 << 1,
  CUG_BLOCK_FLAGS_SCRATCH = 1 << 2,
  CUG_BLOCK_FLAGS_BLANK = 1 << 3,
} CugBlockFlags;

/**
 * CugBlockFate:
 * @CUG_BLOCK_FATE_UNUSED: no node uses it
 * @CUG_BLOCK_FATE_TEMPORARY: the nodes use a temporary instead
 * @CUG_BLOCK_FATE_PORT: the nodes use the memory for its port
 * @CUG_BLOCK_FATE_IN_PLACE: the nodes use it where it is, so the framework must keep it
 * @CUG_BLOCK_FATE_HELD: the same, and one of this library's own nodes was given it
 *
 * What a [class@Ledger] has made of a block.
 *
 * Since: 1.1
 */
typedef enum
{
  CUG_BLOCK_FATE_UNUSED,
  CUG_BLOCK_FATE_TEMPORARY,
  CUG_BLOCK_FATE_PORT,
  CUG_BLOCK_FATE_IN_PLACE,
  CUG_BLOCK_FATE_HELD,
} CugBlockFate;

/**
 * CUG_MAX_NESTING:
 *
 * How deep bodies and child graphs can be nested.
 *
 * Since: 1.0
 */
#define CUG_MAX_NESTING 16

/**
 * CUG_MAX_NODES:
 *
 * How many nodes a graph can have, counting those in each copy of a child or body. It can have four
 * times as many edges, counted in the same way.
 *
 * Since: 1.1
 */
#define CUG_MAX_NODES 524288

G_END_DECLS
