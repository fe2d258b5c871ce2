#include "nvvm/dialect.h"

#include "nvvm/dialect_metadata.h"
#include "nvvm/dialect_values.h"
#include "support/error.h"

#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

namespace cujit::nvvm {
namespace {

using llvm::Instruction;
using llvm::Value;

void writeAttributes(llvm::raw_ostream& out, llvm::AttributeSet attributes) {
  using llvm::Attribute;
  for (const auto kind : {Attribute::AlwaysInline, Attribute::NoInline, Attribute::OptimizeNone,
                          Attribute::Convergent, Attribute::NoDuplicate, Attribute::NoUnwind}) {
    if (attributes.hasAttribute(kind))
      out << ' ' << Attribute::getNameFromAttrKind(kind);
  }
  const llvm::MemoryEffects memory = attributes.getMemoryEffects();
  if (memory.doesNotAccessMemory())
    out << " readnone";
  else if (memory.onlyAccessesInaccessibleMem())
    out << " inaccessiblememonly";
}

class FunctionWriter {
public:
  FunctionWriter(llvm::raw_ostream& out, MetadataWriter& metadata) : out(out), metadata(metadata) {}

  void write(const llvm::Function& function);

private:
  void writeHeading(const llvm::Function& function);
  void writeInstruction(const Instruction& inst);
  void writeComputation(const Instruction& inst);
  void writeAlloca(const llvm::AllocaInst& slot);
  void writeOffset(const llvm::GetElementPtrInst& offset);
  void writeAccess(const Instruction& access);
  void writeAtomic(const Instruction& atomic);
  void writeCall(const llvm::CallInst& call);
  void writePhi(const llvm::PHINode& phi);
  void writeDebugRecord(const llvm::DbgVariableRecord& record);
  void writeAttachments(const Instruction& inst);

  /// Writes a cast of `pointer` on a line of its own, and returns the result with its type.
  std::string typedPointer(const Value* pointer, const llvm::Type* pointee);
  /// Ends the line that defined `inst`'s typed form, and casts that to i8*.
  void eraseType(const Instruction& inst, const llvm::Type* pointee);
  void begin(const Instruction& inst);
  void writeValue(const Value* value);
  void writeTyped(const Value* value);
  template <typename Operands>
  void writeAllTyped(const Operands& operands) {
    llvm::interleaveComma(operands, out, [&](const Value* operand) { writeTyped(operand); });
  }
  unsigned numberOf(const Value* value) {
    return numbers.try_emplace(value, numbers.size()).first->second;
  }

  llvm::raw_ostream& out;
  MetadataWriter& metadata;
  llvm::DenseMap<const Value*, unsigned> numbers;
  unsigned castCount = 0;
};

void FunctionWriter::write(const llvm::Function& function) {
  writeHeading(function);
  if (function.isDeclaration()) {
    out << '\n';
    return;
  }
  out << " {\n";
  for (const llvm::BasicBlock& block : function) {
    out << 'b' << numberOf(&block) << ":\n";
    for (const Instruction& inst : block) {
      for (const llvm::DbgVariableRecord& record : llvm::filterDbgVars(inst.getDbgRecordRange()))
        writeDebugRecord(record);
      writeInstruction(inst);
      writeAttachments(inst);
      out << '\n';
    }
  }
  out << "}\n";
}

void FunctionWriter::writeHeading(const llvm::Function& function) {
  out << (function.isDeclaration() ? "declare " : "\ndefine ");
  if (function.hasLocalLinkage())
    out << "internal ";
  writeType(out, function.getReturnType());
  out << ' ';
  writeGlobalName(out, function);
  out << '(';
  llvm::interleaveComma(function.args(), out, [&](const llvm::Argument& argument) {
    writeType(out, argument.getType(), pointeeOf(function, argument.getArgNo()));
    if (argument.hasAttribute(llvm::Attribute::NoAlias))
      out << " noalias";
    if (!function.isDeclaration())
      out << " %v" << numberOf(&argument);
  });
  out << ')';
  if (!function.isIntrinsic())
    writeAttributes(out, function.getAttributes().getFnAttrs());
  if (const llvm::MDNode* subprogram = function.getMetadata(llvm::LLVMContext::MD_dbg)) {
    out << " !dbg ";
    metadata.writeReference(out, subprogram);
  }
}

void FunctionWriter::writeInstruction(const Instruction& inst) {
  switch (inst.getOpcode()) {
  case Instruction::Alloca: writeAlloca(llvm::cast<llvm::AllocaInst>(inst)); return;
  case Instruction::GetElementPtr: writeOffset(llvm::cast<llvm::GetElementPtrInst>(inst)); return;
  case Instruction::Load:
  case Instruction::Store: writeAccess(inst); return;
  case Instruction::AtomicRMW:
  case Instruction::AtomicCmpXchg: writeAtomic(inst); return;
  case Instruction::Call: writeCall(llvm::cast<llvm::CallInst>(inst)); return;
  case Instruction::PHI: writePhi(llvm::cast<llvm::PHINode>(inst)); return;
  case Instruction::Unreachable: out << "  unreachable"; return;
  case Instruction::Ret:
    out << (inst.getNumOperands() == 0 ? "  ret void" : "  ret ");
    writeAllTyped(inst.operand_values());
    return;
  case Instruction::Br:
    out << "  br ";
    if (inst.getNumSuccessors() == 2) {
      writeTyped(inst.getOperand(0));
      out << ", ";
    }
    llvm::interleaveComma(llvm::seq(inst.getNumSuccessors()), out, [&](unsigned position) {
      out << "label %b" << numberOf(inst.getSuccessor(position));
    });
    return;
  default: writeComputation(inst);
  }
}

void FunctionWriter::writeComputation(const Instruction& inst) {
  begin(inst);
  if (inst.getOpcode() == Instruction::FNeg) {
    out << "fsub ";
    writeType(out, inst.getType());
    out << " -0.0, ";
    writeValue(inst.getOperand(0));
    return;
  }
  out << inst.getOpcodeName() << ' ';
  if (inst.isBinaryOp() && llvm::isa<llvm::OverflowingBinaryOperator>(inst))
    out << (inst.hasNoUnsignedWrap() ? "nuw " : "") << (inst.hasNoSignedWrap() ? "nsw " : "");
  if (const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(&inst))
    out << llvm::CmpInst::getPredicateName(comparison->getPredicate()) << ' ';
  if (inst.isBinaryOp() || llvm::isa<llvm::CmpInst>(inst)) {
    writeTyped(inst.getOperand(0));
    out << ", ";
    writeValue(inst.getOperand(1));
    return;
  }
  writeAllTyped(inst.operand_values());
  if (inst.isCast()) {
    out << " to ";
    writeType(out, inst.getType());
  } else if (const auto* extract = llvm::dyn_cast<llvm::ExtractValueInst>(&inst)) {
    out << ", " << extract->getIndices().front();
  } else if (const auto* insert = llvm::dyn_cast<llvm::InsertValueInst>(&inst)) {
    out << ", " << insert->getIndices().front();
  } else {
    CUJIT_ASSERT(llvm::isa<llvm::SelectInst>(inst), "the NVVM writer does not know ",
                 inst.getOpcodeName());
  }
}

void FunctionWriter::writeAlloca(const llvm::AllocaInst& slot) {
  out << "  %t" << numberOf(&slot) << " = alloca ";
  writeType(out, slot.getAllocatedType());
  out << ", align " << slot.getAlign().value();
  eraseType(slot, slot.getAllocatedType());
}

void FunctionWriter::writeOffset(const llvm::GetElementPtrInst& offset) {
  CUJIT_ASSERT(offset.getNumIndices() == 1, "the NVVM writer knows only plain offsets");
  const llvm::Type* element = offset.getSourceElementType();
  const bool isBytes = element->isIntegerTy(8);
  const std::string base = isBytes ? "" : typedPointer(offset.getPointerOperand(), element);
  out << (isBytes ? "  %v" : "  %t") << numberOf(&offset) << " = getelementptr "
      << (offset.isInBounds() ? "inbounds " : "");
  writeType(out, element);
  out << ", " << base;
  if (isBytes)
    writeTyped(offset.getPointerOperand());
  out << ", ";
  writeTyped(offset.getOperand(1));
  if (!isBytes) {
    writeAttachments(offset);
    eraseType(offset, element);
  }
}

void FunctionWriter::writeAccess(const Instruction& access) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&access);
  const llvm::Type* type = store ? store->getValueOperand()->getType() : access.getType();
  const std::string address = typedPointer(llvm::getLoadStorePointerOperand(&access), type);
  begin(access);
  out << access.getOpcodeName() << (access.isVolatile() ? " volatile " : " ");
  if (store)
    writeTyped(store->getValueOperand());
  else
    writeType(out, type);
  const llvm::Align alignment =
      store ? store->getAlign() : llvm::cast<llvm::LoadInst>(access).getAlign();
  out << ", " << address << ", align " << alignment.value();
}

void FunctionWriter::writeAtomic(const Instruction& atomic) {
  const std::string address = typedPointer(atomic.getOperand(0), atomic.getOperand(1)->getType());
  const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic);
  begin(atomic);
  out << atomic.getOpcodeName() << ' ';
  if (update)
    out << llvm::AtomicRMWInst::getOperationName(update->getOperation()) << ' ';
  out << address << ", ";
  writeAllTyped(llvm::drop_begin(atomic.operand_values()));
  if (llvm::getAtomicSyncScopeID(&atomic) != llvm::SyncScope::System)
    out << " syncscope(\"device\")";
  out << (update ? " monotonic" : " monotonic monotonic");
}

void FunctionWriter::writeCall(const llvm::CallInst& call) {
  const llvm::Function* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand());
  llvm::SmallVector<std::string> casts(call.arg_size());
  for (unsigned position = 0; callee && position < call.arg_size(); ++position) {
    if (const llvm::Type* pointee = pointeeOf(*callee, position))
      casts[position] = typedPointer(call.getArgOperand(position), pointee);
  }
  begin(call);
  out << "call ";
  writeType(out, call.getType());
  out << ' ';
  if (callee) {
    writeGlobalName(out, *callee);
  } else {
    const auto* code = llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
    out << (code->hasSideEffects() ? "asm sideeffect " : "asm ");
    writeString(out, code->getAsmString());
    out << ", ";
    writeString(out, code->getConstraintString());
  }
  out << '(';
  llvm::interleaveComma(llvm::seq(call.arg_size()), out, [&](unsigned position) {
    if (casts[position].empty())
      writeTyped(call.getArgOperand(position));
    out << casts[position];
  });
  out << ')';
  writeAttributes(out, call.getAttributes().getFnAttrs());
}

void FunctionWriter::writePhi(const llvm::PHINode& phi) {
  begin(phi);
  out << "phi ";
  writeType(out, phi.getType());
  out << ' ';
  llvm::interleaveComma(llvm::seq(phi.getNumIncomingValues()), out, [&](unsigned position) {
    out << "[ ";
    writeValue(phi.getIncomingValue(position));
    out << ", %b" << numberOf(phi.getIncomingBlock(position)) << " ]";
  });
}

void FunctionWriter::writeDebugRecord(const llvm::DbgVariableRecord& record) {
  const Value* place = record.getVariableLocationOp(0);
  out << "  call void @llvm.dbg."
      << (record.getType() == llvm::DbgVariableRecord::LocationType::Declare ? "declare" : "value")
      << "(metadata ";
  if (const auto* slot = llvm::dyn_cast<llvm::AllocaInst>(place)) {
    writeType(out, slot->getType(), slot->getAllocatedType());
    out << " %t" << numberOf(slot);
  } else {
    writeTyped(place);
  }
  for (const llvm::Metadata* part : {record.getRawVariable(), record.getRawExpression()}) {
    out << ", metadata ";
    metadata.writeReference(out, part);
  }
  out << "), !dbg ";
  metadata.writeReference(out, record.getDebugLoc().getAsMDNode());
  out << '\n';
}

void FunctionWriter::writeAttachments(const Instruction& inst) {
  using llvm::LLVMContext;
  static constexpr std::array<std::pair<unsigned, const char*>, 5> kinds{{
      {LLVMContext::MD_dbg, "dbg"},
      {LLVMContext::MD_prof, "prof"},
      {LLVMContext::MD_range, "range"},
      {LLVMContext::MD_invariant_load, "invariant.load"},
      {LLVMContext::MD_loop, "llvm.loop"},
  }};
  for (const auto& [kind, name] : kinds) {
    if (const llvm::MDNode* node = inst.getMetadata(kind)) {
      out << ", !" << name << ' ';
      metadata.writeReference(out, node);
    }
  }
}

std::string FunctionWriter::typedPointer(const Value* pointer, const llvm::Type* pointee) {
  std::string type;
  llvm::raw_string_ostream typeOut(type);
  writeType(typeOut, pointer->getType(), pointee);
  const std::string name = "%p" + std::to_string(castCount++);
  out << "  " << name << " = bitcast ";
  writeTyped(pointer);
  out << " to " << type << '\n';
  return type + ' ' + name;
}

void FunctionWriter::eraseType(const Instruction& inst, const llvm::Type* pointee) {
  out << '\n';
  begin(inst);
  out << "bitcast ";
  writeType(out, inst.getType(), pointee);
  out << " %t" << numberOf(&inst) << " to ";
  writeType(out, inst.getType());
}

void FunctionWriter::begin(const Instruction& inst) {
  out << "  ";
  if (!inst.getType()->isVoidTy())
    out << "%v" << numberOf(&inst) << " = ";
}

void FunctionWriter::writeValue(const Value* value) {
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(value))
    writeConstant(out, *constant);
  else
    out << "%v" << numberOf(value);
}

void FunctionWriter::writeTyped(const Value* value) {
  writeType(out, value->getType());
  out << ' ';
  writeValue(value);
}

void writeVariable(llvm::raw_ostream& out, const llvm::GlobalVariable& variable) {
  writeGlobalName(out, variable);
  out << " = " << (variable.hasInitializer() ? "internal" : "external") << " addrspace("
      << variable.getAddressSpace() << (variable.isConstant() ? ") constant " : ") global ");
  writeType(out, variable.getValueType());
  if (variable.hasInitializer()) {
    out << ' ';
    writeConstant(out, *variable.getInitializer());
  }
  out << ", align " << variable.getAlign().valueOrOne().value() << '\n';
}

/// libNVVM drops a device function that nothing uses, and link-time optimisation a kernel too.
void keepExported(llvm::raw_ostream& out, const llvm::Module& module) {
  const auto root = llvm::find_if(module, [](const llvm::Function& function) {
    return !function.isDeclaration() && function.hasExternalLinkage();
  });
  out << "@llvm.used = appending global [1 x i8*] [i8* ";
  writeConstant(out, *root);
  out << "], section \"llvm.metadata\"\n";
}

} // namespace

std::string writeDialect(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream out(text);
  MetadataWriter metadata;
  out << "target datalayout = \"" << module.getDataLayoutStr()
      << "\"\ntarget triple = \"nvptx64-nvidia-cuda\"\n\n";
  for (const llvm::GlobalVariable& variable : module.globals())
    writeVariable(out, variable);
  keepExported(out, module);
  for (const llvm::Function& function : module) {
    if (!function.getName().starts_with("llvm.dbg."))
      FunctionWriter(out, metadata).write(function);
  }
  if (module.getNamedMetadata("llvm.dbg.cu"))
    out << "declare void @llvm.dbg.declare(metadata, metadata, metadata)\n"
           "declare void @llvm.dbg.value(metadata, metadata, metadata)\n";
  out << '\n';
  metadata.writeDefinitions(out, module);
  return text;
}

} // namespace cujit::nvvm
