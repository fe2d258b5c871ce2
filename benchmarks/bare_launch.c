// The floor for a launch: the driver's own call, in a C loop.

typedef int LaunchKernel(void* function, unsigned gridX, unsigned gridY, unsigned gridZ,
                         unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                         void* stream, void** parameters, void** extra);

int launchMany(LaunchKernel* launch, void* function, void** parameters, int count) {
  int status = 0;
  for (int i = 0; i < count && status == 0; ++i)
    status = launch(function, 1, 1, 1, 32, 1, 1, 0, 0, parameters, 0);
  return status;
}
