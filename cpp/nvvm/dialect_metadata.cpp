#include "nvvm/dialect_metadata.h"

#include "nvvm/dialect_values.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

namespace cujit::nvvm {
namespace {

/// Writes `!Name(field: value, ...)`. Absent nodes and empty strings are left out.
class Fields {
public:
  Fields(llvm::raw_ostream& out, MetadataWriter& writer) : out(out), writer(writer) {}

  Fields& open(const char* name) {
    out << '!' << name << '(';
    return *this;
  }
  /// A number or a keyword.
  template <typename Value>
  Fields& plain(const char* name, const Value& value) {
    out << separator << name << ": " << value;
    return *this;
  }
  Fields& boolean(const char* name, bool value) { return plain(name, value ? "true" : "false"); }
  Fields& text(const char* name, llvm::StringRef value) {
    // DWARF ends a string at its first NUL, and the assembler would read the rest as more fields.
    writeString(out << separator << name << ": ", value.split('\0').first);
    return *this;
  }
  Fields& name(const char* field, llvm::StringRef value) {
    return value.empty() ? *this : text(field, value);
  }
  Fields& nullable(const char* name, const llvm::Metadata* value) {
    writer.writeReference(out << separator << name << ": ", value);
    return *this;
  }
  Fields& node(const char* name, const llvm::Metadata* value) {
    return value ? nullable(name, value) : *this;
  }
  Fields& type(const llvm::DIType& described) {
    return plain("tag", llvm::dwarf::TagString(described.getTag()))
        .name("name", described.getName())
        .plain("size", described.getSizeInBits());
  }
  template <typename Node>
  Fields& position(const Node& placed) {
    return node("scope", placed.getRawScope())
        .node("file", placed.getRawFile())
        .plain("line", placed.getLine());
  }

private:
  llvm::raw_ostream& out;
  MetadataWriter& writer;
  llvm::ListSeparator separator;
};

bool writeScope(Fields& fields, const llvm::MDNode& node) {
  if (const auto* file = llvm::dyn_cast<llvm::DIFile>(&node)) {
    fields.open("DIFile")
        .text("filename", file->getFilename())
        .text("directory", file->getDirectory());
  } else if (const auto* unit = llvm::dyn_cast<llvm::DICompileUnit>(&node)) {
    // cuda-gdb knows no other language with these kinds of types.
    fields.open("DICompileUnit")
        .plain("language", "DW_LANG_C_plus_plus")
        .node("file", unit->getRawFile())
        .name("producer", unit->getProducer())
        .boolean("isOptimized", unit->isOptimized())
        .plain("runtimeVersion", 0)
        .plain("emissionKind", llvm::DICompileUnit::emissionKindString(unit->getEmissionKind()))
        .node("enums", unit->getRawEnumTypes())
        .node("retainedTypes", unit->getRawRetainedTypes());
  } else if (const auto* function = llvm::dyn_cast<llvm::DISubprogram>(&node)) {
    fields.open("DISubprogram")
        .name("name", function->getName())
        .name("linkageName", function->getLinkageName())
        .position(*function)
        .node("type", function->getRawType())
        .boolean("isLocal", function->isLocalToUnit())
        .boolean("isDefinition", function->isDefinition())
        .plain("scopeLine", function->getScopeLine())
        .plain("flags", static_cast<uint32_t>(function->getFlags()))
        .boolean("isOptimized", function->isOptimized())
        .node("unit", function->getRawUnit())
        .node("retainedNodes", function->getRawRetainedNodes());
  } else if (const auto* block = llvm::dyn_cast<llvm::DILexicalBlock>(&node)) {
    fields.open("DILexicalBlock").position(*block).plain("column", block->getColumn());
  } else if (const auto* part = llvm::dyn_cast<llvm::DILexicalBlockFile>(&node)) {
    fields.open("DILexicalBlockFile")
        .node("scope", part->getRawScope())
        .node("file", part->getRawFile())
        .plain("discriminator", part->getDiscriminator());
  } else if (const auto* space = llvm::dyn_cast<llvm::DINamespace>(&node)) {
    fields.open("DINamespace")
        .name("name", space->getName())
        .nullable("scope", space->getRawScope());
  } else {
    return false;
  }
  return true;
}

bool writeDebugType(Fields& fields, const llvm::MDNode& node) {
  if (const auto* basic = llvm::dyn_cast<llvm::DIBasicType>(&node)) {
    fields.open("DIBasicType").type(*basic).plain("encoding", basic->getEncoding());
  } else if (const auto* derived = llvm::dyn_cast<llvm::DIDerivedType>(&node)) {
    fields.open("DIDerivedType")
        .type(*derived)
        .position(*derived)
        .nullable("baseType", derived->getRawBaseType())
        .plain("offset", derived->getOffsetInBits())
        .plain("flags", static_cast<uint32_t>(derived->getFlags()));
    // Without a class, cuda-gdb writes through a pointer to the host's memory.
    constexpr unsigned genericClass = 12;
    if (derived->getTag() == llvm::dwarf::DW_TAG_pointer_type)
      fields.plain("dwarfAddressSpace", genericClass);
  } else if (const auto* composite = llvm::dyn_cast<llvm::DICompositeType>(&node)) {
    fields.open("DICompositeType")
        .type(*composite)
        .position(*composite)
        .node("baseType", composite->getRawBaseType())
        .plain("flags", static_cast<uint32_t>(composite->getFlags()))
        .node("elements", composite->getRawElements())
        .name("identifier", composite->getIdentifier());
  } else if (const auto* signature = llvm::dyn_cast<llvm::DISubroutineType>(&node)) {
    fields.open("DISubroutineType").nullable("types", signature->getRawTypeArray());
  } else if (const auto* range = llvm::dyn_cast<llvm::DISubrange>(&node)) {
    if (const auto* count = llvm::dyn_cast_if_present<llvm::ConstantInt*>(range->getCount()))
      fields.open("DISubrange").plain("count", count->getSExtValue());
    else
      fields.open("DISubrange").node("count", range->getRawCountNode());
  } else if (const auto* member = llvm::dyn_cast<llvm::DIEnumerator>(&node)) {
    fields.open("DIEnumerator")
        .text("name", member->getName())
        .plain("value", llvm::toString(member->getValue(), 10, !member->isUnsigned()))
        .boolean("isUnsigned", member->isUnsigned());
  } else {
    return false;
  }
  return true;
}

void writeDebugNode(Fields& fields, const llvm::MDNode& node) {
  if (const auto* location = llvm::dyn_cast<llvm::DILocation>(&node)) {
    fields.open("DILocation")
        .plain("line", location->getLine())
        .plain("column", location->getColumn())
        .node("scope", location->getRawScope())
        .node("inlinedAt", location->getRawInlinedAt());
  } else if (const auto* variable = llvm::dyn_cast<llvm::DILocalVariable>(&node)) {
    fields.open("DILocalVariable")
        .name("name", variable->getName())
        .plain("arg", variable->getArg())
        .position(*variable)
        .node("type", variable->getRawType())
        .plain("flags", static_cast<uint32_t>(variable->getFlags()));
  } else {
    CUJIT_ASSERT(writeScope(fields, node) || writeDebugType(fields, node),
                 "the NVVM writer does not know metadata of kind ", node.getMetadataID());
  }
}

} // namespace

void MetadataWriter::writeReference(llvm::raw_ostream& out, const llvm::Metadata* metadata) {
  if (!metadata) {
    out << "null";
  } else if (const auto* text = llvm::dyn_cast<llvm::MDString>(metadata)) {
    writeString(out << '!', text->getString());
  } else if (const auto* wrapped = llvm::dyn_cast<llvm::ConstantAsMetadata>(metadata)) {
    if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(wrapped->getValue())) {
      writeTypedGlobal(out, *global);
    } else {
      writeType(out, wrapped->getType());
      writeConstant(out << ' ', *wrapped->getValue());
    }
  } else if (const auto* expression = llvm::dyn_cast<llvm::DIExpression>(metadata)) {
    out << "!DIExpression(";
    llvm::interleaveComma(expression->getElements(), out);
    out << ')';
  } else {
    const auto* node = llvm::cast<llvm::MDNode>(metadata);
    const auto [entry, isNew] = numbers.try_emplace(node, nodes.size());
    if (isNew)
      nodes.push_back(node);
    out << '!' << entry->second;
  }
}

void MetadataWriter::writeDefinitions(llvm::raw_ostream& out, const llvm::Module& module) {
  const auto writeList = [&](const auto& operands) {
    out << "!{";
    llvm::interleaveComma(operands, out,
                          [&](const llvm::Metadata* operand) { writeReference(out, operand); });
    out << "}\n";
  };
  for (const llvm::NamedMDNode& named : module.named_metadata()) {
    out << '!' << named.getName() << " = ";
    writeList(named.operands());
  }
  // Writing a node may add others.
  for (size_t number = 0; number < nodes.size(); ++number) {
    const llvm::MDNode& node = *nodes[number];
    out << '!' << number << (node.isDistinct() ? " = distinct " : " = ");
    if (llvm::isa<llvm::MDTuple>(node)) {
      writeList(node.operands());
    } else {
      Fields fields(out, *this);
      writeDebugNode(fields, node);
      out << ")\n";
    }
  }
}

} // namespace cujit::nvvm
