extern "C" __global__ void convolution(const float* __restrict__ image,
                                       const float* __restrict__ weights, float* __restrict__ out,
                                       int height, int width, int tapsY, int tapsX) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= height || x >= width)
    return;
  float total = 0;
  for (int i = 0; i < tapsY; ++i)
    for (int j = 0; j < tapsX; ++j) {
      int row = y + i - tapsY / 2, column = x + j - tapsX / 2;
      if (0 <= row && row < height && 0 <= column && column < width)
        total += weights[i * tapsX + j] * image[row * width + column];
    }
  out[y * width + x] = total;
}

extern "C" __global__ void greyscale(const unsigned char* __restrict__ rgb,
                                     unsigned char* __restrict__ grey, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y < height && x < width) {
    const unsigned char* pixel = rgb + 3 * (y * width + x);
    grey[y * width + x] = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
  }
}

__device__ int escapeTime(double x, double y, int limit) {
  double real = 0, imag = 0;
  for (int step = 0; step < limit; ++step) {
    double next = real * real - imag * imag + x;
    imag = real * imag + imag * real + y;
    real = next;
    if (real * real + imag * imag >= 4)
      return step;
  }
  return limit;
}

extern "C" __global__ void mandelbrot(double left, double top, double pixel, int limit,
                                      unsigned char* __restrict__ image, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y < height && x < width)
    image[y * width + x] = escapeTime(left + x * pixel, top + y * pixel, limit);
}
