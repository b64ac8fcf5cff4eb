#pragma once

#include "cli/arguments.h"

// Data goes to standard output, and progress and hints to standard error.
namespace feedrate {

ExitCode tune_subcommand(const Arguments& arguments);
ExitCode measure_subcommand(const Arguments& arguments);
ExitCode compare_subcommand(const Arguments& arguments);
ExitCode best_subcommand(const Arguments& arguments);
ExitCode machines_subcommand(const Arguments& arguments);
ExitCode history_subcommand(const Arguments& arguments);
ExitCode doctor_subcommand(const Arguments& arguments);
ExitCode scan_subcommand(const Arguments& arguments);
ExitCode pack_subcommand(const Arguments& arguments);
ExitCode serve_subcommand(const Arguments& arguments);
ExitCode merge_subcommand(const Arguments& arguments);
ExitCode report_subcommand(const Arguments& arguments);

}  // namespace feedrate
