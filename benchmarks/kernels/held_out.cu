extern "C" __global__ void wave_3d(const float* __restrict__ previous,
                                   const float* __restrict__ current,
                                   const float* __restrict__ speed, float* __restrict__ following,
                                   int depth, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (0 < x && x < width - 1 && 0 < y && y < height - 1 && 0 < z && z < depth - 1) {
    int plane = height * width, at = z * plane + y * width + x;
    float around = current[at - 1] + current[at + 1];
    around += current[at - width] + current[at + width];
    around += current[at - plane] + current[at + plane];
    float here = current[at];
    following[at] = 2.0 * here - previous[at] + speed[at] * (around - 6.0 * here);
  }
}

extern "C" __global__ void game_of_life(const unsigned char* __restrict__ board,
                                        unsigned char* __restrict__ following, int rows,
                                        int columns) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns)
    return;
  int alive = 0;
  for (int down = -1; down < 2; ++down)
    for (int right = -1; right < 2; ++right)
      if (down != 0 || right != 0)
        alive += board[(row + down + rows) % rows * columns + (column + right + columns) % columns];
  int at = row * columns + column;
  following[at] = alive == 3 || (alive == 2 && board[at] == 1);
}

extern "C" __global__ void column_variance(const float* __restrict__ table,
                                           float* __restrict__ variances, int rows, int columns) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column < columns) {
    double total = 0, squares = 0;
    for (int row = 0; row < rows; ++row) {
      float value = table[row * columns + column];
      total += value;
      squares += value * value;
    }
    double mean = total / rows;
    variances[column] = squares / rows - mean * mean;
  }
}

extern "C" __global__ void bfs_level(const int* __restrict__ starts,
                                     const int* __restrict__ neighbours,
                                     const int* __restrict__ levels, int level,
                                     int* __restrict__ reached, int n) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node < n && levels[node] == level)
    for (int edge = starts[node]; edge < starts[node + 1]; ++edge)
      if (levels[neighbours[edge]] < 0)
        reached[neighbours[edge]] = level + 1;
}

extern "C" __global__ void edit_distance(const unsigned char* __restrict__ words,
                                         const unsigned char* __restrict__ query,
                                         int* __restrict__ distances, int count, int length,
                                         int queryLength) {
  int w = blockIdx.x * blockDim.x + threadIdx.x;
  if (w >= count)
    return;
  int costs[25];
  for (int j = 0; j <= length; ++j)
    costs[j] = j;
  for (int i = 0; i < queryLength; ++i) {
    int diagonal = costs[0];
    costs[0] = i + 1;
    for (int j = 0; j < length; ++j) {
      int replaced = diagonal + (words[w * length + j] == query[i] ? 0 : 1);
      diagonal = costs[j + 1];
      costs[j + 1] = min(replaced, min(diagonal + 1, costs[j] + 1));
    }
  }
  distances[w] = costs[length];
}

__device__ double normal(double x) { return 0.5 * erfc(-x / sqrt(2.0)); }

extern "C" __global__ void black_scholes(const double* __restrict__ spot,
                                         const double* __restrict__ strike,
                                         const double* __restrict__ years, double rate,
                                         double volatility, double* __restrict__ call, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    double spread = volatility * sqrt(years[i]);
    double drift = (rate + 0.5 * volatility * volatility) * years[i];
    double d = (log(spot[i] / strike[i]) + drift) / spread;
    double discounted = strike[i] * exp(-rate * years[i]);
    call[i] = spot[i] * normal(d) - discounted * normal(d - spread);
  }
}

extern "C" __global__ void charge_deposit(const double* __restrict__ positions,
                                          const double* __restrict__ charges, double cell,
                                          double* __restrict__ density, int n, int cells) {
  int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p < n) {
    double place = positions[p] / cell;
    int left = place;
    double share = place - left;
    atomicAdd(&density[left % cells], charges[p] * (1 - share));
    atomicAdd(&density[(left + 1) % cells], charges[p] * share);
  }
}

extern "C" __global__ void bilinear_resize(const float* __restrict__ image,
                                           float* __restrict__ resized, int height, int width,
                                           int channels, int newHeight, int newWidth) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= newHeight || x >= newWidth)
    return;
  double down = double(y * (height - 1)) / newHeight;
  double across = double(x * (width - 1)) / newWidth;
  int top = down, left = across;
  double v = down - top, u = across - left;
  for (int c = 0; c < channels; ++c) {
    const float* corner = image + (top * width + left) * channels + c;
    double upper = (1 - u) * corner[0] + u * corner[channels];
    double lower = (1 - u) * corner[width * channels] + u * corner[(width + 1) * channels];
    resized[(y * newWidth + x) * channels + c] = (1 - v) * upper + v * lower;
  }
}
