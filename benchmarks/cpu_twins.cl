// The kernels with barriers, line for line in OpenCL C, with int indices and no bounds checks.

#define TILE 16
#define THREADS 256

kernel void tiled_matmul(global const float* restrict a, global const float* restrict b,
                         global float* restrict c, int rows, int inner, int columns) {
  local float tile_a[TILE][TILE];
  local float tile_b[TILE][TILE];
  int j = get_global_id(0), i = get_global_id(1);
  int tx = get_local_id(0), ty = get_local_id(1);
  float total = 0;
  for (int start = 0; start < inner; start += TILE) {
    tile_a[ty][tx] = 0;
    tile_b[ty][tx] = 0;
    if (i < rows && start + tx < inner)
      tile_a[ty][tx] = a[i * inner + start + tx];
    if (j < columns && start + ty < inner)
      tile_b[ty][tx] = b[(start + ty) * columns + j];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k)
      total += tile_a[ty][k] * tile_b[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < rows && j < columns)
    c[i * columns + j] = total;
}

kernel void block_sum(global const float* restrict values, global float* restrict sums, int n) {
  local float partial[THREADS];
  int thread = get_local_id(0);
  float total = 0;
  for (int i = get_global_id(0); i < n; i += get_global_size(0))
    total += values[i];
  partial[thread] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    if (thread < step)
      partial[thread] += partial[thread + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (thread == 0)
    sums[get_group_id(0)] = partial[0];
}
