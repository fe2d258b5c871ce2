#include "cpu/gdb_interface.h"

#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <llvm/Object/ELFObjectFile.h>

#include <dlfcn.h>
#include <mutex>

// LLVM defines these, and exports.map lets gdb find them in a stripped module.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" jit_descriptor __jit_debug_descriptor;
extern "C" void __jit_debug_register_code();
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace cujit::cpu {
namespace {

using ObjectFile = llvm::object::ELF64LEObjectFile;

/// gdb relocates the debug information itself, from the addresses in the section headers. All the
/// code is in one section, and it needs no other.
void writeLoadAddress(std::string& object, llvm::StringRef symbol, uint64_t address) {
  const ObjectFile file = llvm::cantFail(ObjectFile::create({object, "kernel"}));
  const auto entry = llvm::find_if(file.symbols(), [&](const llvm::object::SymbolRef& candidate) {
    return llvm::cantFail(candidate.getName()) == symbol;
  });
  const uint64_t start = address - llvm::cantFail(entry->getValue());
  const llvm::object::SectionRef code = *llvm::cantFail(entry->getSection());
  for (const llvm::object::SectionRef& section : file.sections()) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the headers lie in `object`
    auto& header = const_cast<ObjectFile::Elf_Shdr&>(*file.getSection(section.getRawDataRefImpl()));
    if (section == code)
      header.sh_addr = start;
    else
      header.sh_flags = header.sh_flags & ~uint64_t{llvm::ELF::SHF_ALLOC};
  }
}

std::mutex& listMutex() {
  static auto& mutex = *new std::mutex;
  return mutex;
}

class Announcement {
public:
  explicit Announcement(std::string bytes)
      : object(std::move(bytes)),
        entry{.symfile_addr = object.data(), .symfile_size = object.size()} {
    const std::scoped_lock lock(listMutex());
    entry.next_entry = std::exchange(__jit_debug_descriptor.first_entry, &entry);
    if (entry.next_entry)
      entry.next_entry->prev_entry = &entry;
    notify(JIT_REGISTER_FN);
  }
  Announcement(const Announcement&) = delete;
  Announcement& operator=(const Announcement&) = delete;

  ~Announcement() {
    const std::scoped_lock lock(listMutex());
    (entry.prev_entry ? entry.prev_entry->next_entry : __jit_debug_descriptor.first_entry) =
        entry.next_entry;
    if (entry.next_entry)
      entry.next_entry->prev_entry = entry.prev_entry;
    notify(JIT_UNREGISTER_FN);
  }

private:
  void notify(jit_actions_t action) {
    // gdb reads the main program's descriptor in place of ours if it has one, as CPython 3.15 does.
    static auto* const global =
        static_cast<jit_descriptor*>(dlsym(dlopen(nullptr, RTLD_LAZY), "__jit_debug_descriptor"));
    for (jit_descriptor* descriptor : {&__jit_debug_descriptor, global}) {
      if (descriptor) {
        descriptor->relevant_entry = &entry;
        descriptor->action_flag = action;
      }
    }
    __jit_debug_register_code();
  }

  std::string object;
  jit_code_entry entry;
};

} // namespace

std::shared_ptr<void> announceToDebugger(std::string object, llvm::StringRef symbol,
                                         uint64_t address) {
  writeLoadAddress(object, symbol, address);
  return std::make_shared<Announcement>(std::move(object));
}

} // namespace cujit::cpu
