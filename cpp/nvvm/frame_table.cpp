#include "nvvm/frame_table.h"

#include <llvm/Object/ELF.h>
#include <llvm/Support/Endian.h>

namespace cujit::nvvm {
namespace {

using namespace llvm::support::endian;

/// An entry of 64-bit DWARF starts with a marker, its length, and the offset of its CIE.
constexpr uint32_t wideMarker = UINT32_MAX;
constexpr size_t lengthAt = 4;
constexpr size_t linkAt = 12;
constexpr size_t headerSize = 20;
constexpr uint64_t cieLink = UINT64_MAX;

llvm::MutableArrayRef<char> findSection(std::string& cubin, llvm::StringRef name) {
  const auto file = llvm::expectedToOptional(llvm::object::ELF64LEFile::create(cubin));
  const auto sections = file ? llvm::expectedToOptional(file->sections()) : std::nullopt;
  if (!sections)
    return {};
  for (const auto& section : *sections) {
    if (llvm::expectedToOptional(file->getSectionName(section)) == name &&
        llvm::expectedToOptional(file->getSectionContents(section)))
      return {cubin.data() + section.sh_offset, section.sh_size};
  }
  return {};
}

} // namespace

void repairFrameTable(std::string& cubin) {
  const llvm::MutableArrayRef<char> table = findSection(cubin, ".debug_frame");
  uint64_t latestCie = 0;
  for (size_t at = 0; at + headerSize <= table.size() && read32le(&table[at]) == wideMarker;) {
    if (read64le(&table[at + linkAt]) == cieLink)
      latestCie = at;
    else
      write64le(&table[at + linkAt], latestCie);
    at += linkAt + std::min<uint64_t>(read64le(&table[at + lengthAt]), table.size());
  }
}

} // namespace cujit::nvvm
