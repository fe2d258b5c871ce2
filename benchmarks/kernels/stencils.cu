extern "C" __global__ void jacobi(const float* __restrict__ u, float* __restrict__ out, int rows,
                                  int columns) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  int i = blockIdx.y * blockDim.y + threadIdx.y;
  if (0 < i && i < rows - 1 && 0 < j && j < columns - 1) {
    int at = i * columns + j;
    out[at] = 0.25 * (u[at - columns] + u[at + columns] + u[at - 1] + u[at + 1]);
  }
}

extern "C" __global__ void periodic_diffusion(double rate, const float* __restrict__ u,
                                              float* __restrict__ out, int nz, int ny, int nx) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= nz * ny * nx)
    return;
  int x = index % nx, y = index / nx % ny, z = index / (nx * ny);
  auto at = [&](int k, int j, int i) { return u[(k * ny + j) * nx + i]; };
  float around = at(z, y, (x + nx - 1) % nx) + at(z, y, (x + 1) % nx) +
                 at(z, (y + ny - 1) % ny, x) + at(z, (y + 1) % ny, x) +
                 at((z + nz - 1) % nz, y, x) + at((z + 1) % nz, y, x);
  out[index] = u[index] + rate * (around - 6.0 * u[index]);
}
