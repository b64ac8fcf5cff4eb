#include "store/store.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fmt/format.h>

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

Store::Store(const std::filesystem::path& file, int flags)
    : file_(file),
      database_(std::make_unique<SQLite::Database>(std::filesystem::absolute(file).string(), flags,
                                                   kBusyMilliseconds)) {}

Store::Store(Store&&) noexcept = default;
Store& Store::operator=(Store&&) noexcept = default;
Store::~Store() = default;

Store Store::open(const std::filesystem::path& file) {
  return naming(file, [&] {
    std::filesystem::create_directories(std::filesystem::absolute(file).parent_path());
    Store store(file, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    ensure_schema(*store.database_);
    return store;
  });
}

// Opened for writing where the file allows, so that a killed writer's journal can be rolled back.
std::optional<Store> Store::open_existing(const std::filesystem::path& file) {
  return naming(file, [&]() -> std::optional<Store> {
    if (!std::filesystem::exists(file)) {
      return std::nullopt;
    }
    Store store(file, SQLite::OPEN_READWRITE);
    return has_schema(*store.database_) ? std::optional(std::move(store)) : std::nullopt;
  });
}

std::int64_t Store::save(const Study& study) {
  return naming(file_, [&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    const std::string status = Json(study.status);
    const std::string record = to_line(study);
    SQLite::Statement update(*database_, "UPDATE studies SET status = ?, record = ? WHERE uid = ?");
    SQLite::bind(update, status, record, study.uid);
    if (update.exec() == 0) {
      SQLite::Statement insert(*database_,
                               "INSERT INTO studies (uid, machine, host, workload, question, "
                               "target, subject, status, started, record) "
                               "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
      SQLite::bind(insert, study.uid, study.machine.fingerprint, study.machine.host,
                   study.workload.fingerprint, question_of(study), study.workload.target,
                   study.workload.subject, status, study.started, record);
      insert.exec();
    }
    SQLite::Statement stored(
        *database_,
        "SELECT id, (SELECT count(*) FROM trials WHERE study = id) FROM studies WHERE uid = ?");
    stored.bind(1, study.uid);
    stored.executeStep();
    const std::int64_t id = stored.getColumn(0).getInt64();
    std::int64_t number = stored.getColumn(1).getInt64();
    stored.reset();
    SQLite::Statement add(*database_, "INSERT INTO trials VALUES (?, ?, ?)");
    for (; number < std::ssize(study.trials); ++number) {
      SQLite::bind(add, id, number, to_line(study.trials[number]));
      add.exec();
      add.reset();
    }
    transaction.commit();
    return id;
  });
}

void Store::each_study(const StudyFilter& filter, const std::function<bool(Study)>& visit) const {
  std::string conditions = filter.finished_only ? "status = 'finished'" : "1";
  std::vector<std::string> values;
  const auto require = [&](const std::optional<std::string>& value, const char* condition) {
    if (value) {
      values.push_back(*value);
      conditions += " AND " + fmt::format(fmt::runtime(condition), values.size());
    }
  };
  require(filter.id ? std::optional(std::to_string(*filter.id)) : std::nullopt, "id = ?{}");
  require(
      filter.machine,
      "machine IN (SELECT machine FROM studies WHERE host = ?{0} UNION SELECT machine FROM studies "
      "WHERE length(?{0}) >= 4 AND machine BETWEEN ?{0} AND ?{0} || 'g')");
  require(filter.workload, "workload = ?{}");
  require(filter.question, "question = ?{}");
  require(filter.target, "target = ?{}");
  require(filter.subject, "subject = ?{}");
  naming(file_, [&] {
    SQLite::Statement query(
        *database_,
        fmt::format("SELECT id, record FROM studies WHERE {} ORDER BY started DESC, id DESC",
                    conditions));
    for (int i = 0; i < std::ssize(values); ++i) {
      query.bind(i + 1, values[i]);
    }
    for (bool wanted = true; wanted && query.executeStep();) {
      Study study = Json::parse(query.getColumn(1).getText());
      study.id = query.getColumn(0).getInt64();
      wanted = visit(std::move(study));
    }
  });
}

std::vector<Trial> Store::trials(std::int64_t study) const {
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

std::vector<MachineSummary> Store::machines() const {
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
