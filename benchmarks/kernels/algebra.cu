constexpr int tile = 16;

extern "C" __global__ void saxpy(float a, const float* __restrict__ x, const float* __restrict__ y,
                                 float* __restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = a * x[i] + y[i];
}

extern "C" __global__ void matmul(const float* __restrict__ a, const float* __restrict__ b,
                                  float* __restrict__ c, int rows, int inner, int columns) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  int i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < rows && j < columns) {
    float total = 0;
    for (int k = 0; k < inner; ++k)
      total += a[i * inner + k] * b[k * columns + j];
    c[i * columns + j] = total;
  }
}

extern "C" __global__ void tiled_matmul(const float* __restrict__ a, const float* __restrict__ b,
                                        float* __restrict__ c, int rows, int inner, int columns) {
  __shared__ float tileA[tile][tile], tileB[tile][tile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int j = blockIdx.x * blockDim.x + tx;
  int i = blockIdx.y * blockDim.y + ty;
  float total = 0;
  for (int start = 0; start < inner; start += tile) {
    tileA[ty][tx] = i < rows && start + tx < inner ? a[i * inner + start + tx] : 0;
    tileB[ty][tx] = j < columns && start + ty < inner ? b[(start + ty) * columns + j] : 0;
    __syncthreads();
    for (int k = 0; k < tile; ++k)
      total += tileA[ty][k] * tileB[k][tx];
    __syncthreads();
  }
  if (i < rows && j < columns)
    c[i * columns + j] = total;
}

extern "C" __global__ void spmv(const int* __restrict__ starts, const int* __restrict__ columns,
                                const double* __restrict__ values, const double* __restrict__ x,
                                double* __restrict__ y, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n) {
    double total = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k)
      total += values[k] * x[columns[k]];
    y[row] = total;
  }
}

extern "C" __global__ void floyd_warshall(int k, const int* __restrict__ before,
                                          int* __restrict__ after, int n) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  int i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < n && j < n)
    after[i * n + j] = min(before[i * n + j], before[i * n + k] + before[k * n + j]);
}
