// A launch's Python arguments, read into slots and into a key that identifies their types.
#pragma once

#include "launch/dlpack.h"

namespace cujit::launch {

/// An array or record among the arguments.
struct ArrayArgument {
  enum class Source : uint8_t {
    Own,       ///< in a Buffer
    Foreign,   ///< in device memory that `object` owns
    Unordered, ///< as Foreign, but its owner would not wait for any stream before freeing it
    Host,      ///< in NumPy's memory, to be copied
  };

  Source source = Source::Own;
  bool readonly = false;
  bool copiesIn = true;
  bool copiesOut = true;
  /// Of its address, which the extents and then the strides follow.
  uint32_t slot = 0;
  /// Which of the kernel's arguments it is, or is inside.
  uint32_t position = 0;
  runtime::Buffer* buffer = nullptr;
  /// For a Host array, always a NumPy array.
  PyObject* object = nullptr;
};

/// One word for each type, or two for an aggregate, whose members follow.
using TypeKey = llvm::ArrayRef<uintptr_t>;

class Arguments {
public:
  /// Without a context, one is opened only if an argument needs it. `named` may be null.
  Arguments(runtime::Context* context, runtime::Stream* named) : context(context), named(named) {}

  void add(py::handle value);
  /// The values of numbers at `constantPositions` are part of their types.
  void addAll(llvm::ArrayRef<PyObject*> values, llvm::ArrayRef<uint32_t> constantPositions);

  std::vector<TypeRef> types() const;
  /// The classes and objects whose addresses are in the key.
  std::vector<py::object> referents() const;

  llvm::SmallVector<uintptr_t, 64> key;
  llvm::SmallVector<uint64_t, 256> slots;
  llvm::SmallVector<ArrayArgument, 32> arrays;
  /// The streams on which other libraries may have queued work on their arrays.
  llvm::SmallVector<std::shared_ptr<runtime::Stream>, 2> producers;

private:
  void read(py::handle value);
  void readConstant(py::handle value);
  bool readScalarValue(py::handle value);
  void readOwnArray(py::handle value);
  void readHostArray(py::handle value);
  void readSharedArray(py::handle value);
  void readHostRecord(py::handle value);
  void readAggregate(py::handle value);
  void readHint(py::handle value);
  void readObject(py::handle value);
  // Other libraries' arrays.
  void readExchangedTensor(py::handle value, const dlpack::ExchangeTable& table);
  void readCupyArray(py::handle value);
  void readByProtocol(py::handle value);
  TypeRef addForeignArray(py::handle owner, TypeRef element, runtime::Address data,
                          runtime::Extents shape, runtime::Extents strides);
  void addProducer(runtime::Handle stream);
  runtime::Context& openContext();

  void addType(TypeRef type) { key.push_back(reinterpret_cast<uintptr_t>(type)); }
  ArrayArgument& addArray(ArrayArgument::Source source, TypeRef type, runtime::Address data,
                          runtime::Extents shape, runtime::Extents strides);
  py::handle keep(py::object temporary) { return temporaries.emplace_back(std::move(temporary)); }

  runtime::Context* context;
  runtime::Stream* named;
  uint32_t position = 0;
  unsigned depth = 0;
  const dlpack::ExchangeTable* askedForStream = nullptr;
  bool askedCupyForStream = false;
  llvm::SmallVector<py::object, 4> temporaries;
};

} // namespace cujit::launch
