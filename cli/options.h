#pragma once

#include <CLI/CLI.hpp>

#include "cli/arguments.h"

// The flags that several subcommands share.
namespace feedrate {

CLI::Validator between(double low, double high);

void add_duration(CLI::App& app, const char* name, std::optional<double>& seconds, double least,
                  const char* help);

/// With `ranges`, each takes the values to search.
void add_settings(CLI::App& app, SettingFlags& settings, bool ranges);

// These are listed under "Workload".
template <class T>
CLI::Option* add_value(CLI::App& command, const char* name, T& value, const char* type,
                       const char* help) {
  return command.add_option(name, value, help)->type_name(type)->group("Workload");
}

void add_switch(CLI::App& command, const char* name, bool& value, const char* help);
/// Which samples there are.
void add_data(CLI::App& command, WorkloadFlags& flags);
/// That, and all that is done with them.
void add_workload(CLI::App& command, WorkloadFlags& flags);

}  // namespace feedrate
