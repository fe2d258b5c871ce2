extern "C" __global__ void block_sum(const float* __restrict__ values, float* __restrict__ sums,
                                     int n) {
  __shared__ float partial[256];
  int thread = threadIdx.x;
  float total = 0;
  for (int i = blockIdx.x * blockDim.x + thread; i < n; i += blockDim.x * gridDim.x)
    total += values[i];
  partial[thread] = total;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (thread < step)
      partial[thread] += partial[thread + step];
    __syncthreads();
  }
  if (thread == 0)
    sums[blockIdx.x] = partial[0];
}

extern "C" __global__ void histogram(const float* __restrict__ values, double low, double high,
                                     int* __restrict__ counts, int n, int bins) {
  double width = (high - low) / bins;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    int index = (values[i] - low) / width;
    if (0 <= index && index < bins)
      atomicAdd(&counts[index], 1);
  }
}

extern "C" __global__ void count_above(const float* __restrict__ values, double threshold,
                                       int* __restrict__ count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && values[i] > threshold)
    atomicAdd(count, 1);
}

extern "C" __global__ void nearest_centroid(const float* __restrict__ points,
                                            const float* __restrict__ centroids,
                                            int* __restrict__ labels, int n, int count,
                                            int dimensions) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float best = __int_as_float(0x7f800000);
  int nearest = 0;
  for (int k = 0; k < count; ++k) {
    float distance = 0;
    for (int d = 0; d < dimensions; ++d) {
      float difference = points[i * dimensions + d] - centroids[k * dimensions + d];
      distance += difference * difference;
    }
    if (distance < best) {
      best = distance;
      nearest = k;
    }
  }
  labels[i] = nearest;
}
