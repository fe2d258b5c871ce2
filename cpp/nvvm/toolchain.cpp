#include "nvvm/toolchain.h"

#include "support/error.h"
#include "support/shared_library.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <optional>

namespace cujit::nvvm {
namespace {

namespace fs = std::filesystem;

/// A place to look, with paths relative to it.
struct Layout {
  /// The CUDA version, or 0 if the place does not tell.
  int major;
  std::vector<const char*> nvvm;
  std::vector<const char*> libdevice;
  std::vector<const char*> linker;
};

struct Candidate {
  Toolchain files;
  int major = 0;

  bool hasCompiler() const { return !files.nvvm.empty() && !files.libdevice.empty(); }
};

struct Search {
  std::mutex mutex;
  std::vector<std::string> packageFolders;
  int driverMajor = 0;
  /// Once set it stays, because its libraries may have been loaded.
  std::optional<Candidate> chosen;
};

Search& search() {
  static auto& state = *new Search;
  return state;
}

std::string firstFile(const fs::path& root, const std::vector<const char*>& names) {
  std::error_code ignored;
  for (const char* name : names) {
    if (fs::is_regular_file(root / name, ignored))
      return (root / name).string();
  }
  return "";
}

Candidate lookIn(const fs::path& root, const Layout& layout) {
  Candidate found{{firstFile(root, layout.nvvm), firstFile(root, layout.libdevice),
                   firstFile(root, layout.linker)},
                  layout.major};
  if (found.major == 0 && !found.files.linker.empty())
    found.major = found.files.linker.ends_with(".12") ? 12 : 13;
  return found;
}

std::vector<Candidate> installedToolchains(const std::vector<std::string>& packageFolders) {
  const std::array wheels{Layout{13,
                                 {"cu13/lib/libnvvm.so.4"},
                                 {"cu13/nvvm/libdevice/libdevice.10.bc"},
                                 {"cu13/lib/libnvJitLink.so.13"}},
                          Layout{12,
                                 {"cuda_nvcc/nvvm/lib64/libnvvm.so"},
                                 {"cuda_nvcc/nvvm/libdevice/libdevice.10.bc"},
                                 {"nvjitlink/lib/libnvJitLink.so.12"}}};
  const Layout toolkit{0,
                       {"nvvm/lib64/libnvvm.so.4", "lib64/libnvvm.so.4", "lib/libnvvm.so.4"},
                       {"nvvm/libdevice/libdevice.10.bc"},
                       {"lib64/libnvJitLink.so.13", "lib/libnvJitLink.so.13",
                        "lib64/libnvJitLink.so.12", "lib/libnvJitLink.so.12"}};
  std::vector<Candidate> found;
  for (const std::string& folder : packageFolders) {
    for (const Layout& wheel : wheels)
      found.push_back(lookIn(fs::path(folder) / "nvidia", wheel));
  }
  for (const char* variable : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (const char* root = std::getenv(variable); root && *root)
      found.push_back(lookIn(root, toolkit));
  }
  for (const char* root : {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"})
    found.push_back(lookIn(root, toolkit));
  return found;
}

/// Distributions put the libraries where only the dynamic loader knows.
Candidate askLoader() {
  Candidate found{{SharedLibrary("libnvvm.so.4").path()}};
  if (!found.files.nvvm.empty())
    found.files.libdevice =
        firstFile(fs::path(found.files.nvvm).parent_path(),
                  {"../libdevice/libdevice.10.bc", "../nvvm/libdevice/libdevice.10.bc",
                   "/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"});
  for (const int major : {13, 12}) {
    if (found.files.linker.empty()) {
      found.files.linker = SharedLibrary(concat("libnvJitLink.so.", major)).path();
      found.major = major;
    }
  }
  return found;
}

/// Takes the first libNVVM, and the first nvJitLink that reads its PTX and suits the driver.
Candidate combine(std::vector<Candidate> candidates, int driverMajor) {
  const auto isTooNew = [&](const Candidate& candidate) {
    return driverMajor != 0 && candidate.major > driverMajor;
  };
  std::vector<Candidate> lastResorts;
  std::ranges::copy_if(candidates, std::back_inserter(lastResorts), isTooNew);
  std::erase_if(candidates, isTooNew);
  candidates.insert(candidates.end(), lastResorts.begin(), lastResorts.end());
  const auto compiler = std::ranges::find_if(candidates, &Candidate::hasCompiler);
  Candidate chosen = compiler == candidates.end() ? Candidate{} : *compiler;
  if (!chosen.files.linker.empty())
    return chosen;
  std::erase_if(candidates, [](const Candidate& other) { return other.files.linker.empty(); });
  auto linker = std::ranges::find(candidates, chosen.major, &Candidate::major);
  if (linker == candidates.end())
    linker = candidates.begin();
  if (linker != candidates.end()) {
    chosen.files.linker = linker->files.linker;
    chosen.major = linker->major;
  }
  return chosen;
}

Candidate choose() {
  Search& state = search();
  const std::scoped_lock lock(state.mutex);
  if (state.chosen)
    return *state.chosen;
  std::vector<Candidate> candidates = installedToolchains(state.packageFolders);
  Candidate chosen = combine(candidates, state.driverMajor);
  if (!chosen.hasCompiler() || chosen.files.linker.empty()) {
    candidates.push_back(askLoader());
    chosen = combine(candidates, state.driverMajor);
  }
  // What is missing may yet be installed, as happens in notebooks.
  if (chosen.hasCompiler() && !chosen.files.linker.empty())
    state.chosen = chosen;
  return chosen;
}

int driverMajor() {
  const std::scoped_lock lock(search().mutex);
  return search().driverMajor;
}

} // namespace

void setPackageFolders(std::vector<std::string> folders) {
  const std::scoped_lock lock(search().mutex);
  search().packageFolders = std::move(folders);
}

void setDriverVersion(int version) {
  const std::scoped_lock lock(search().mutex);
  search().driverMajor = version / 1000;
}

Toolchain findToolchain() { return choose().files; }

bool isToolchainPresent() {
  const Candidate chosen = choose();
  return chosen.hasCompiler() && !chosen.files.linker.empty();
}

std::string toolchainIdentity() {
  const Toolchain files = findToolchain();
  return join(std::array{files.nvvm, files.libdevice, files.linker}, "\n",
              [](const std::string& path) {
                std::error_code ignored;
                return concat(path, ' ', fs::file_size(path, ignored), ' ',
                              fs::last_write_time(path, ignored).time_since_epoch().count());
              });
}

std::string driverMismatchAdvice() {
  const Candidate chosen = choose();
  const int driver = driverMajor();
  if (driver == 0 || chosen.major <= driver)
    return "";
  return concat("The driver supports CUDA ", driver, ", but ", chosen.files.linker,
                " is from CUDA ", chosen.major, ". Update the driver",
                driver < 12 ? "" : ", or run `pip install 'cujit[cu12]'`", ".");
}

void throwMissing(const char* component, const std::string& reason) {
  const char* extra = driverMajor() == 12 ? "cu12" : "cu13";
  throw Error("CudaSupportError",
              concat("Compiling for a GPU needs NVIDIA's ", component, ", which ",
                     reason.empty() ? "was not found" : "did not load: " + reason,
                     ". Run `pip install 'cujit[", extra,
                     "]'`, or set CUDA_HOME to a CUDA 12 or 13 toolkit."));
}

} // namespace cujit::nvvm
