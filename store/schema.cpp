#include "store/schema.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>

#include <stdexcept>

namespace feedrate {
namespace {

constexpr int kApplicationId = 0x46454544;  // "FEED"
constexpr int kVersion = 1;

// The records are JSON (tuner/study_json.h); the other columns repeat what queries ask for.
constexpr const char* kTables = R"(
CREATE TABLE studies (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  uid TEXT NOT NULL UNIQUE,
  machine TEXT NOT NULL,
  host TEXT NOT NULL,
  workload TEXT NOT NULL,
  question TEXT NOT NULL,
  target TEXT NOT NULL,
  subject TEXT NOT NULL,
  status TEXT NOT NULL,
  started INTEGER NOT NULL,
  record TEXT NOT NULL
);
CREATE INDEX studies_by_machine ON studies (machine, started);
CREATE INDEX studies_by_host ON studies (host, machine);
CREATE INDEX studies_by_workload ON studies (workload, started);
CREATE INDEX studies_by_time ON studies (started);
CREATE TABLE trials (
  study INTEGER NOT NULL REFERENCES studies (id),
  number INTEGER NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (study, number)
);
)";

}  // namespace

bool has_schema(const SQLite::Database& database) {
  SQLite::Statement state(database,
                          "SELECT application_id, user_version, (SELECT count(*) FROM "
                          "sqlite_master) FROM pragma_application_id, pragma_user_version");
  state.executeStep();
  const int version = state.getColumn(1);
  if (state.getColumn(2).getInt() == 0) {
    return false;
  }
  if (state.getColumn(0).getInt() != kApplicationId) {
    throw std::runtime_error("it is another program's database; name another file with --db");
  }
  if (version > kVersion) {
    throw std::runtime_error(
        fmt::format("its schema is version {}, and this feedrate reads {}; upgrade feedrate",
                    version, kVersion));
  }
  return true;
}

// The journal stays in SQLite's default mode: WAL corrupts on NFS, where home folders often are.
void ensure_schema(SQLite::Database& database) {
  if (has_schema(database)) {
    return;
  }
  SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
  if (!has_schema(database)) {
    database.exec(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {};", kTables,
                              kApplicationId, kVersion));
  }
  transaction.commit();
}

}  // namespace feedrate
