extern "C" __global__ void nbody(const float3* __restrict__ position,
                                 const float* __restrict__ mass, float softening,
                                 float3* __restrict__ acceleration, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float3 own = position[i], total = {0, 0, 0};
  for (int j = 0; j < n; ++j) {
    float dx = position[j].x - own.x, dy = position[j].y - own.y, dz = position[j].z - own.z;
    float squared = dx * dx + dy * dy + dz * dz + softening;
    float pull = mass[j] / (squared * sqrtf(squared));
    total.x += pull * dx;
    total.y += pull * dy;
    total.z += pull * dz;
  }
  acceleration[i] = total;
}

struct Xoroshiro {
  unsigned long long s0, s1;

  __device__ float uniform() {
    unsigned long long bits = s0 + s1;
    s1 ^= s0;
    s0 = (s0 << 55 | s0 >> 9) ^ s1 ^ s1 << 14;
    s1 = s1 << 36 | s1 >> 28;
    return (bits >> 11) * 0x1p-53;
  }
};

extern "C" __global__ void monte_carlo_pi(Xoroshiro* __restrict__ states, int samples,
                                          int* __restrict__ hits, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    Xoroshiro state = states[i];
    int inside = 0;
    for (int sample = 0; sample < samples; ++sample) {
      float x = state.uniform();
      float y = state.uniform();
      inside += x * x + y * y <= 1.0;
    }
    states[i] = state;
    hits[i] = inside;
  }
}
