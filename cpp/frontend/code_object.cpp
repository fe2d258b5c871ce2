// The two tables are described in CPython's InternalDocs. Reading them here spares the tuple that
// co_positions() makes for every code unit.
#include "frontend/code_object.h"

#include <algorithm>

namespace cujit::frontend {
namespace {

constexpr uint8_t groupMask = 63;
constexpr uint8_t continues = 64;

class Table {
public:
  explicit Table(py::object bytes) : owner(std::move(bytes)), rest(owner) {}

  bool empty() const { return rest.empty(); }

  uint8_t byte() {
    if (rest.empty())
      return 0;
    const auto first = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    return first;
  }

  uint32_t littleEndian() {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
      const uint8_t group = byte();
      value |= static_cast<uint32_t>(group & groupMask) << shift;
      if ((group & continues) == 0)
        break;
    }
    return value;
  }

  uint32_t bigEndian() {
    uint32_t value = 0;
    for (uint8_t group = continues; (group & continues) != 0;) {
      group = byte();
      value = (value << 6) | (group & groupMask);
    }
    return value;
  }

  /// In two's complement, so that adding it wraps.
  uint32_t lineDelta() {
    const uint32_t value = littleEndian();
    return (value & 1) != 0 ? 0 - (value >> 1) : value >> 1;
  }

private:
  py::bytes owner;
  std::string_view rest;
};

enum LocationForm : uint8_t { OneLine = 10, NoColumns = 13, Long = 14, NoLocation = 15 };

void setColumns(Location& at, uint32_t column, uint32_t endColumn) {
  at.column = column <= UINT16_MAX ? column : 0;
  at.endColumn = endColumn <= UINT16_MAX ? endColumn : 0;
}

void readLocation(Table& table, unsigned form, Location& at) {
  if (form < OneLine) {
    const uint8_t packed = table.byte();
    const uint32_t column = (form * 8) + (packed >> 4);
    setColumns(at, column, column + (packed & 15));
  } else if (form < NoColumns) {
    at.line += form - OneLine;
    const uint8_t column = table.byte();
    setColumns(at, column, table.byte());
  } else if (form == NoColumns) {
    at.line += table.lineDelta();
    setColumns(at, 0, 0);
  } else if (form == Long) {
    at.line += table.lineDelta();
    const bool endsLater = table.littleEndian() != 0;
    const uint32_t column = table.littleEndian() - 1;
    const uint32_t endColumn = table.littleEndian() - 1;
    setColumns(at, column, endsLater ? 0 : endColumn);
  }
}

} // namespace

std::string utf8(py::handle text) {
  PyObject* bytes = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "backslashreplace");
  if (bytes == nullptr)
    throw py::error_already_set();
  return py::reinterpret_steal<py::bytes>(bytes);
}

std::vector<std::string> utf8List(py::handle texts) {
  std::vector<std::string> list;
  for (const py::handle text : texts)
    list.push_back(utf8(text));
  return list;
}

Location locationOf(py::handle code) {
  return {.function =
              SourceFunction::get(utf8(code.attr("co_filename")), utf8(code.attr("co_name"))),
          .line = code.attr("co_firstlineno").cast<uint32_t>()};
}

std::vector<Location> unitLocations(py::handle code, Location start, size_t unitCount) {
  std::vector<Location> locations;
  locations.reserve(unitCount);
  Location at = start;
  for (Table table(code.attr("co_linetable")); !table.empty();) {
    const uint8_t head = table.byte();
    readLocation(table, (head >> 3) & 15, at);
    locations.insert(locations.end(), (head & 7) + 1, at);
  }
  locations.resize(unitCount, at);
  return locations;
}

std::vector<bool> guardedUnits(py::handle code, size_t unitCount) {
  std::vector<bool> guarded(unitCount);
  for (Table table(code.attr("co_exceptiontable")); !table.empty();) {
    const size_t start = table.bigEndian();
    const size_t end = std::min(start + table.bigEndian(), unitCount);
    table.bigEndian(); // the handler
    table.bigEndian(); // its stack depth
    for (size_t unit = start; unit < end; ++unit)
      guarded[unit] = true;
  }
  return guarded;
}

} // namespace cujit::frontend
