#pragma once

#include "reports/html/markup.h"
#include "tuner/study.h"

// The parts of the page. Each is empty where the study has nothing to show in it.
namespace feedrate {

struct Bar {
  std::string name;
  /// A class of page.css.
  std::string style;
  Figure figure;
  std::string caption;
};

Html rate_bars(const std::vector<Bar>& bars);

Html speed_bars(const Result& result);
Html time_bars(const Result& result);

Html progress_chart(const Study& study);
Html setting_curves(const Study& study);
Html memory_chart(const Study& study);

Html batch_map(const Result& result);
Html rank_table(const Result& result);
Html batch_size_table(const Study& study);
Html trial_table(const Study& study);

}  // namespace feedrate
