#include "bindings/ptx_bodies.h"

#include "passes/rewrite.h"

namespace cujit::bindings {
namespace {

using compiler::Program;
using ir::Block;
using ir::Builder;
using ir::Function;
using ir::Inst;
using ir::Insts;
using ir::Op;
using passes::FunctionPointer;

struct PtxBody {
  /// %0 is the address of its frame, at whose start it leaves the results as in a C struct. The
  /// parameters follow, each extended to 64 bits.
  std::string text;
  uint64_t frameBytes = 0;
};

constexpr unsigned frameAlignment = 16;

/// Where an instruction that cannot be translated is reported.
Location firstCallOf(const ir::Module& module, size_t position) {
  for (const FunctionPointer& function : module.functions)
    for (const Block* block :
         function ? llvm::ArrayRef(function->blocks) : llvm::ArrayRef<Block*>())
      for (const Inst* inst : block->insts)
        if (inst->is(Op::Call) && inst->immediate == position)
          return inst->location;
  return {};
}

Inst* extended(Builder& builder, Inst* value, bool isSigned) {
  if (value->type == Scalar::Ptr)
    return value;
  if (isFloat(value->type))
    value = builder.bitcast(value, integerScalar(bitWidth(value->type)));
  return builder.resize(value, Scalar::I64, isSigned);
}

Insts loadResults(Builder& builder, Inst* frame) {
  Insts results;
  uint64_t offset = 0;
  for (const Scalar scalar : builder.function().results) {
    const unsigned size = byteWidth(scalar);
    offset = llvm::alignTo(offset, size);
    Inst* address = builder.offset(frame, builder.i64(static_cast<int64_t>(offset)));
    Inst* part = builder.load(scalar == Scalar::Bool ? Scalar::I8 : scalar, address, size);
    results.push_back(scalar == Scalar::Bool ? builder.ne(part, builder.zero(Scalar::I8)) : part);
    offset += size;
  }
  return results;
}

FunctionPointer defineFunction(const Function& declared, PtxBody body, Location call,
                               std::vector<ir::Buffer>& buffers) {
  FunctionPointer function = declared.emptyCopy();
  function->convention = ir::Convention::Device;
  function->inlining = ir::Inlining::Library;
  function->location = call;
  Builder builder(*function);
  builder.location = call;
  builder.enter(function->newBlock());

  buffers.push_back({.space = ir::Space::Local,
                     .size = std::max<uint64_t>(body.frameBytes, 8 * (declared.results.size() + 1)),
                     .alignment = frameAlignment});
  Insts operands{builder.emit(Op::Address, Scalar::Ptr, {}, buffers.size() - 1)};
  ir::Detail detail{.text = std::move(body.text), .constraints = "l"};
  for (TypeRef type : declared.argumentTypes) {
    for (const Scalar part : type->parts) {
      const bool isSigned = type->is(Kind::Int) && type->isSigned;
      operands.push_back(extended(builder, function->addParameter(part), isSigned));
      detail.constraints += ",l";
    }
  }
  builder.emit(Op::InlinePtx, Scalar::Void, operands, 0,
               std::make_shared<const ir::Detail>(std::move(detail)));
  builder.returnValues(loadResults(builder, operands.front()));
  return function;
}

PtxBody bodyOf(const Function& function, const py::function& define) {
  py::list sizes;
  for (const Inst* parameter : function.parameters)
    sizes.append(byteWidth(parameter->type));
  const py::tuple body = define(function.symbol, sizes, !function.results.empty());
  return {body[0].cast<std::string>(), body[1].cast<uint64_t>()};
}

} // namespace

std::shared_ptr<Program> withPtxBodies(const Program& program, const py::function& define) {
  auto copy = std::make_shared<Program>();
  ir::Module& module = copy->module;
  module.buffers = program.module.buffers;
  module.errorSites = program.module.errorSites;
  for (const auto [position, function] : llvm::enumerate(program.module.functions)) {
    FunctionPointer& defined = module.functions.emplace_back();
    if (function && function->isExternal())
      defined = defineFunction(*function, bodyOf(*function, define),
                               firstCallOf(program.module, position), module.buffers);
    else if (function)
      defined = passes::copyFunction(*function);
  }
  copy->annotations = program.annotations;
  copy->captures = program.captures;
  copy->exceptionClasses = program.exceptionClasses;
  copy->borrowed = program.borrowed;
  // The bodies hold the addresses of variables that it owns.
  copy->borrowed.push_back(define);
  copy->options = program.options;
  copy->linksCooperativeCode = program.linksCooperativeCode;
  return copy;
}

} // namespace cujit::bindings
