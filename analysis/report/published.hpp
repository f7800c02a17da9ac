#pragma once
// What the two papers report, and where our tables hold the same quantity.

#include <string>
#include <vector>

namespace residua {

struct PublishedFigure {
  std::string name;
  /// The paper's, as it is shown.
  std::string value;
  std::string table;
  /// Labels that our row has, in any order. The first such row is taken.
  std::vector<std::string> row;
  std::string column;
  /// For a count, the column of what it is counted among.
  std::string out_of{};
};

struct PublishedStudy {
  /// Of the shipped study.
  std::string name;
  /// The paper, and how its experiment differs from ours.
  std::string source;
  std::vector<PublishedFigure> figures;
};

const std::vector<PublishedStudy>& published_studies();

}  // namespace residua
