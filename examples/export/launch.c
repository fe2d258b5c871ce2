/* Launches a kernel that was written in Python, with nothing but the CUDA driver.
 *
 *   python -m cujit export kernels:saxpy --cc 7.5 -o saxpy.h
 *   gcc launch.c -I/usr/local/cuda/include -L/usr/local/cuda/lib64/stubs -lcuda -o launch
 *   ./launch
 */
#include "saxpy.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, THREADS = 256 };

#define CHECK(call) check((call), #call)

static void check(CUresult result, const char* call) {
  const char* reason = "unknown error";
  if (result == CUDA_SUCCESS)
    return;
  cuGetErrorString(result, &reason);
  fprintf(stderr, "%s failed: %s\n", call, reason);
  exit(1);
}

static CUdeviceptr upload(const float* values) {
  CUdeviceptr address = 0;
  CHECK(cuMemAlloc(&address, COUNT * sizeof(float)));
  CHECK(cuMemcpyHtoD(address, values, COUNT * sizeof(float)));
  return address;
}

int main(void) {
  CUdevice device = 0;
  CUcontext context = NULL;
  CUmodule module = NULL;
  CUfunction saxpy = NULL;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(&module, saxpy_ptx));
  CHECK(cuModuleGetFunction(&saxpy, module, "saxpy"));

  float x[COUNT];
  float y[COUNT];
  for (int i = 0; i < COUNT; ++i) {
    x[i] = (float)i;
    y[i] = 1;
  }
  saxpy_arguments arguments = {
      .a = 2, .x = upload(x), .x_shape0 = COUNT, .y = upload(y), .y_shape0 = COUNT};
  void* parameters[] = saxpy_PARAMETERS(arguments);
  const unsigned blocks = (COUNT + THREADS - 1) / THREADS;
  CHECK(cuLaunchKernel(saxpy, blocks, 1, 1, THREADS, 1, 1, 0, NULL, parameters, NULL));
  CHECK(cuMemcpyDtoH(y, arguments.y, sizeof y));

  int wrong = 0;
  for (int i = 0; i < COUNT; ++i)
    wrong += y[i] != 2 * x[i] + 1;
  printf("y[%d] = %g, and %d values are wrong\n", COUNT - 1, y[COUNT - 1], wrong);
  CHECK(cuDevicePrimaryCtxRelease(device));
  return wrong != 0;
}
