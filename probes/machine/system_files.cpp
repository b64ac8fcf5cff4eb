#include "probes/machine/system_files.h"

#include <fstream>
#include <sstream>

namespace feedrate {
namespace {

std::optional<double> leading_number(std::istream&& stream) {
  double number = 0;
  return stream >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::vector<std::string> lines_of(const std::filesystem::path& file) {
  std::vector<std::string> lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

std::optional<double> number_of(const std::filesystem::path& file) {
  return leading_number(std::ifstream(file));
}

std::optional<std::string> text_after(const std::filesystem::path& file, const std::string& key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    const auto value = line.find_first_not_of(" \t:", key.size());
    if (line.starts_with(key) && value != std::string::npos && value > key.size()) {
      return line.substr(value);
    }
  }
  return std::nullopt;
}

std::optional<double> number_after(const std::filesystem::path& file, const std::string& key) {
  return leading_number(std::istringstream(text_after(file, key).value_or("")));
}

std::string process_name(int pid) {
  constexpr int kFieldsToStart = 19;
  const auto lines = lines_of("/proc/" + std::to_string(pid) + "/stat");
  std::istringstream fields(lines.empty() ? "" : lines.back().substr(lines.back().rfind(')') + 1));
  std::string state;
  std::string start;
  fields >> state;
  for (int field = 0; field < kFieldsToStart; ++field) {
    fields >> start;
  }
  return fields && state != "Z" ? std::to_string(pid) + '@' + start : "";
}

}  // namespace feedrate
