#pragma once

/// Marks a function that the CUDA back end compiles for the GPU too.
#if defined(__CUDACC__)
#define TAPEGRAD_PORTABLE __host__ __device__
#else
#define TAPEGRAD_PORTABLE
#endif
