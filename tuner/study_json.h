#pragma once

#include "probes/records/json.h"
#include "tuner/comparison.h"
#include "tuner/study.h"

// These names are the store's format: add fields freely, and change none.
namespace feedrate {

NLOHMANN_JSON_SERIALIZE_ENUM(Trial::Phase, {{Trial::Phase::kSearch, "search"},
                                            {Trial::Phase::kConfirmation, "confirmation"},
                                            {Trial::Phase::kCeiling, "ceiling"},
                                            {Trial::Phase::kFirstEpoch, "first epoch"},
                                            {Trial::Phase::kLaterEpochs, "later epochs"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Study::Status, {{Study::Status::kRunning, "running"},
                                             {Study::Status::kFinished, "finished"},
                                             {Study::Status::kInterrupted, "interrupted"},
                                             {Study::Status::kFailed, "failed"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Bottleneck, {{Bottleneck::kStep, "step"},
                                          {Bottleneck::kStorage, "storage"},
                                          {Bottleneck::kDecode, "decode"},
                                          {Bottleneck::kTransfer, "transfer"},
                                          {Bottleneck::kCpuQuota, "cpu_quota"}})

FEEDRATE_DECLARE_JSON(Parameter);
FEEDRATE_DECLARE_JSON(Trial);
FEEDRATE_DECLARE_JSON(Figure);
FEEDRATE_DECLARE_JSON(Gain);
FEEDRATE_DECLARE_JSON(Belief);
FEEDRATE_DECLARE_JSON(Curve);
FEEDRATE_DECLARE_JSON(Landscape);
FEEDRATE_DECLARE_JSON(DecodedResult);
FEEDRATE_DECLARE_JSON(Result);
/// Without its id and its trials, which a store keeps apart.
FEEDRATE_DECLARE_JSON(Study);
FEEDRATE_DECLARE_JSON(Conversion);
/// Without its figure.
FEEDRATE_DECLARE_JSON(Entrant);
FEEDRATE_DECLARE_JSON(MachineSummary);

/// With its id and its trials, and back.
Json whole_json(const Study& study);
Study study_in(const Json& whole);

/// Equal for two studies that ask the same question of a machine and a workload.
std::string question_of(const Study& study);

}  // namespace feedrate
