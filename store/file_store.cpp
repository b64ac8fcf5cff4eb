#include "store/file_store.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fmt/format.h>

#include <unordered_set>

#include "store/schema.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr int kBusyMilliseconds = 10'000;

auto naming(const std::filesystem::path& file, auto action) {
  try {
    return action();
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("cannot use the store {}: {}", file.string(), error.what()));
  }
}

}  // namespace

FileStore::FileStore(const std::filesystem::path& file, int flags)
    : file_(file),
      database_(std::make_unique<SQLite::Database>(std::filesystem::absolute(file).string(), flags,
                                                   kBusyMilliseconds)) {}

FileStore::~FileStore() = default;

std::unique_ptr<FileStore> FileStore::open(const std::filesystem::path& file) {
  return naming(file, [&] {
    std::filesystem::create_directories(std::filesystem::absolute(file).parent_path());
    auto store = std::make_unique<FileStore>(file, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    ensure_schema(*store->database_);
    return store;
  });
}

// Opened for writing where the file allows, so that a killed writer's journal can be rolled back.
std::unique_ptr<FileStore> FileStore::open_existing(const std::filesystem::path& file) {
  return naming(file, [&]() -> std::unique_ptr<FileStore> {
    if (!std::filesystem::exists(file)) {
      return nullptr;
    }
    auto store = std::make_unique<FileStore>(file, SQLite::OPEN_READWRITE);
    return has_schema(*store->database_) ? std::move(store) : nullptr;
  });
}

Store::Saved FileStore::save(const Study& study) {
  return naming(file_, [&]() -> Saved {
    const std::string status = Json(study.status);
    const std::string record = to_line(study);
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    SQLite::Statement stored(*database_,
                             "SELECT id, status = 'running', (SELECT count(*) FROM trials WHERE "
                             "study = id) FROM studies WHERE uid = ?");
    stored.bind(1, study.uid);
    std::int64_t id = 0;
    std::int64_t number = 0;
    if (stored.executeStep()) {
      id = stored.getColumn(0).getInt64();
      number = stored.getColumn(2).getInt64();
      const bool ends = study.status != Study::Status::kRunning;
      if (stored.getColumn(1).getInt() == 0 || std::ssize(study.trials) < number + (ends ? 0 : 1)) {
        return {.id = id, .changed = false};
      }
      SQLite::Statement update(*database_,
                               "UPDATE studies SET status = ?, record = ? WHERE id = ?");
      SQLite::bind(update, status, record, id);
      update.exec();
    } else {
      SQLite::Statement insert(*database_,
                               "INSERT INTO studies (uid, machine, host, workload, question, "
                               "target, subject, status, started, record) "
                               "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
      SQLite::bind(insert, study.uid, study.machine.fingerprint, study.machine.host,
                   study.workload.fingerprint, question_of(study), study.workload.target,
                   study.workload.subject, status, study.started, record);
      insert.exec();
      id = database_->getLastInsertRowid();
    }
    stored.reset();
    SQLite::Statement add(*database_, "INSERT INTO trials VALUES (?, ?, ?)");
    for (; number < std::ssize(study.trials); ++number) {
      SQLite::bind(add, id, number, to_line(study.trials[number]));
      add.exec();
      add.reset();
    }
    transaction.commit();
    return {.id = id, .changed = true};
  });
}

std::vector<std::int64_t> FileStore::ids(const StudyFilter& filter) const {
  std::string conditions = filter.best            ? "status = 'finished' AND target != 'library'"
                           : filter.finished_only ? "status = 'finished'"
                                                  : "1";
  std::vector<std::string> values;
  const auto require = [&](const auto& value, const char* condition) {
    if (value) {
      values.push_back(fmt::format("{}", *value));
      conditions += " AND " + fmt::format(fmt::runtime(condition), values.size());
    }
  };
  require(filter.id, "id = ?{}");
  require(
      filter.machine,
      "machine IN (SELECT machine FROM studies WHERE host = ?{0} UNION SELECT machine FROM studies "
      "WHERE length(?{0}) >= 4 AND machine BETWEEN ?{0} AND ?{0} || 'g')");
  // With a machine, its own index is far the better.
  require(filter.workload, filter.machine ? "+workload = ?{}" : "workload = ?{}");
  require(filter.question, "question = ?{}");
  require(filter.target, "target = ?{}");
  require(filter.subject, "subject = ?{}");
  const char* kind = !filter.best                                    ? "id"
                     : filter.best == StudyFilter::Best::kOfWorkload ? "workload"
                                                                     : "machine || ' ' || workload";
  return naming(file_, [&] {
    SQLite::Statement query(
        *database_,
        fmt::format("SELECT id, {} FROM studies WHERE {} ORDER BY started DESC, id DESC", kind,
                    conditions));
    for (int i = 0; i < std::ssize(values); ++i) {
      query.bind(i + 1, values[i]);
    }
    std::vector<std::int64_t> found;
    std::unordered_set<std::string> kinds;
    for (bool reached = !filter.before; query.executeStep();) {
      const std::int64_t id = query.getColumn(0).getInt64();
      if ((!filter.best || kinds.insert(query.getColumn(1).getString()).second) && reached) {
        found.push_back(id);
      }
      reached = reached || id == filter.before;
    }
    return found;
  });
}

// No lock is held during a visit, so a slow reader holds up no writer.
void FileStore::each_study(const StudyFilter& filter,
                           const std::function<bool(Study)>& visit) const {
  std::optional<SQLite::Statement> query;
  for (const std::int64_t id : ids(filter)) {
    Study study = naming(file_, [&] {
      if (!query) {
        query.emplace(
            *database_,
            fmt::format("SELECT {} FROM studies WHERE id = ?",
                        filter.brief ? "json_remove(record, '$.result.landscape')" : "record"));
      }
      query->bind(1, id);
      query->executeStep();
      const std::string record = query->getColumn(0).getString();
      query->reset();
      return Json::parse(record).get<Study>();
    });
    study.id = id;
    if (!visit(std::move(study))) {
      return;
    }
  }
}

std::vector<Trial> FileStore::trials(std::int64_t study) const {
  return naming(file_, [&] {
    SQLite::Statement query(*database_,
                            "SELECT record FROM trials WHERE study = ? ORDER BY number");
    query.bind(1, study);
    std::vector<Trial> trials;
    while (query.executeStep()) {
      trials.push_back(Json::parse(query.getColumn(0).getText()));
    }
    return trials;
  });
}

std::vector<MachineSummary> FileStore::machines() const {
  return naming(file_, [&] {
    SQLite::Statement query(*database_,
                            "SELECT (SELECT json_extract(record, '$.machine') FROM studies WHERE "
                            "id = newest), hosts, count, last FROM "
                            "(SELECT max(id) AS newest, json_group_array(DISTINCT host) AS hosts, "
                            "count(*) AS count, max(started) AS last "
                            "FROM studies GROUP BY machine) ORDER BY last DESC, newest DESC");
    std::vector<MachineSummary> machines;
    while (query.executeStep()) {
      machines.push_back({.machine = Json::parse(query.getColumn(0).getText()),
                          .hosts = Json::parse(query.getColumn(1).getText()),
                          .studies = query.getColumn(2).getInt64(),
                          .last_started = query.getColumn(3).getInt64()});
    }
    return machines;
  });
}

}  // namespace feedrate
