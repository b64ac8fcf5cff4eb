// simulated-node event|formula SEED [SIBLING [NOISE_SEED]]: a target for `feedrate tune --command`.
// With "truth" in a request, it gives the true and the best rate instead, for scoring.
#include <iostream>
#include <memory>

#include "probes/records/json.h"
#include "tests/simulator/event_node.h"
#include "tests/simulator/formula_node.h"

int main(int count, char** words) try {
  using namespace feedrate;
  using namespace feedrate::testing;
  const auto number = [&](int at) { return at < count ? std::stoull(words[at]) : 0; };
  const std::uint64_t noise = number(2) * 1000 + number(3) * 100 + number(4);
  std::unique_ptr<Node> node;
  if (count > 1 && std::string(words[1]) == "formula") {
    node = std::make_unique<FormulaNode>(number(2), number(3), noise);
  } else {
    node = std::make_unique<EventNode>(number(2), number(3), noise);
  }
  for (std::string line; std::getline(std::cin, line);) {
    const Json asked = Json::parse(line);
    const Request request = asked;
    Json answer;
    if (!asked.contains("truth")) {
      answer = node->probe(request);
    } else {
      answer = {{"rate", request.params.empty()
                             ? node->best_rate()
                             : node->true_rate(Setting::from(request.params)).value_or(0)}};
    }
    std::cout << answer << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
