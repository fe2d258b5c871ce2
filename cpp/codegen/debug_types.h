// Python types as DWARF. Each keeps Numba's name, which is how the pretty printers know it, and is
// laid out so that a debugger without them still shows its contents.
#pragma once

#include "types/type.h"

#include <llvm/IR/DIBuilder.h>

#include <map>

namespace cujit::codegen {

/// A value as it lies in a variable's stack slot.
struct DebugType {
  llvm::DIType* type = nullptr;
  uint64_t size = 0;
  unsigned alignment = 1;
  /// One for each part.
  llvm::SmallVector<uint64_t, 2> partOffsets;
};

class DebugTypes {
public:
  explicit DebugTypes(llvm::DIBuilder& builder) : builder(builder) {}

  const DebugType& operator[](TypeRef type);

private:
  using Member = std::pair<std::string, DebugType>;

  DebugType describe(TypeRef type);
  DebugType number(TypeRef type, unsigned encoding);
  DebugType enumeration(TypeRef type);
  DebugType placeholder(TypeRef type);
  DebugType address(llvm::DIType* type);
  DebugType aggregate(TypeRef type);
  DebugType array(TypeRef type);
  DebugType repeated(const DebugType& element, uint64_t count);
  DebugType structure(const std::string& name, llvm::ArrayRef<Member> members);
  DebugType named(const std::string& name, DebugType type);

  /// As an element of an array or a field of a record, where nothing is held by address.
  llvm::DIType* stored(TypeRef type);
  llvm::DIType* storedRecord(TypeRef type);
  llvm::DIType* arrayOf(llvm::DIType* element, uint64_t elementSize, llvm::ArrayRef<int64_t> shape);
  llvm::DIType* field(const std::string& name, llvm::DIType* type, uint64_t offset, uint64_t size);
  llvm::DIType* structOf(const std::string& name, uint64_t size,
                         llvm::ArrayRef<llvm::Metadata*> fields);

  llvm::DIBuilder& builder;
  std::map<TypeRef, DebugType> described;
};

} // namespace cujit::codegen
