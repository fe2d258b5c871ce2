// Metadata, debug information included, in LLVM 7's spelling.
#pragma once

#include <llvm/IR/Metadata.h>
#include <llvm/Support/raw_ostream.h>

namespace cujit::nvvm {

class MetadataWriter {
public:
  /// Numbers a node when it is first met.
  void writeReference(llvm::raw_ostream& out, const llvm::Metadata* metadata);

  /// Writes the module's named metadata, and every node that has been reached.
  void writeDefinitions(llvm::raw_ostream& out, const llvm::Module& module);

private:
  llvm::DenseMap<const llvm::MDNode*, size_t> numbers;
  std::vector<const llvm::MDNode*> nodes;
};

} // namespace cujit::nvvm
