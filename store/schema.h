#pragma once

namespace SQLite {
class Database;
}

namespace feedrate {

/// False for an empty database. Throws for another program's, or a newer feedrate's.
bool has_schema(const SQLite::Database& database);

/// Creates the tables of an empty database.
void ensure_schema(SQLite::Database& database);

}  // namespace feedrate
