#include "passes/pass_names.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "passes/names.h"

namespace moblur::passes {
namespace {

using Fields = std::vector<std::string>;

constexpr std::string_view kBeautyFields = "image combined beauty rgba rgb";
constexpr std::string_view kVectorWords =
    "vector vectors motion velocity mv mvec motionvector motionvectors forward";

Fields split_into_fields(std::string text) {
  std::ranges::replace_if(text, [](char c) { return std::string_view("/.- ").contains(c); }, '_');
  return split(text, '_');
}

bool has_field(const Fields& fields, const std::string& field) {
  return std::ranges::contains(fields, field);
}

bool has_all_fields(const Fields& fields, const Fields& subset) {
  return std::ranges::all_of(subset,
                             [&](const std::string& field) { return has_field(fields, field); });
}

Fields remove_fields(Fields fields, const Fields& subset) {
  std::erase_if(fields, [&](const std::string& field) { return has_field(subset, field); });
  return fields;
}

std::string join_fields(const Fields& fields) { return fmt::to_string(fmt::join(fields, "_")); }

struct Label {
  Fields name_fields;  // from the file name
  Fields path_fields;  // from the directories, then the file name
};

std::vector<Label> make_labels(const std::vector<PassPath>& paths) {
  std::vector<Label> labels;
  for (const PassPath& path : paths) {
    Label& label = labels.emplace_back(Label{split_into_fields(path.stem)});
    label.path_fields = remove_fields(split_into_fields(path.directory), label.name_fields);
    label.path_fields.append_range(label.name_fields);
  }
  Fields common = labels.size() > 1 ? labels[0].path_fields : Fields();
  for (const Label& label : labels)
    std::erase_if(common,
                  [&](const std::string& field) { return !has_field(label.path_fields, field); });
  for (Label& label : labels)
    label = {remove_fields(label.name_fields, common), remove_fields(label.path_fields, common)};
  return labels;
}

// The fields next to a beauty keyword name a view layer if a vector pass has them too. Otherwise
// they must precede the keyword, and there must be no plain beauty, of which this could be a light
// group.
std::vector<Fields> find_view_layers(const std::vector<Label>& labels) {
  const auto is_beauty = [](const std::string& field) {
    return contains_token(kBeautyFields, to_lower_case(field));
  };
  const bool any_plain = std::ranges::any_of(labels, [&](const Label& label) {
    return std::ranges::all_of(label.path_fields, is_beauty);
  });
  std::vector<Fields> keys;
  for (const Label& label : labels) {
    Fields key = label.path_fields;
    if (std::erase_if(key, is_beauty) == 0 || key.empty() ||
        has_word(join_fields(key), "noisy denoised"))
      continue;
    const bool has_vectors = std::ranges::any_of(labels, [&](const Label& other) {
      return has_all_fields(other.path_fields, key) &&
             has_word(join_fields(remove_fields(other.path_fields, key)), kVectorWords);
    });
    if (has_vectors || (!any_plain && is_beauty(label.path_fields.back()))) keys.push_back(key);
  }
  std::ranges::stable_sort(keys, std::greater(), &Fields::size);
  return keys;
}

}  // namespace

std::vector<PassName> derive_pass_names(const std::vector<PassPath>& paths) {
  const std::vector<Label> labels = make_labels(paths);
  std::vector<Fields> keys = find_view_layers(labels);
  const bool has_multiple_renders = std::ranges::count_if(paths, &PassPath::is_whole_render) > 1;
  for (std::size_t i = 0; has_multiple_renders && i < paths.size(); ++i) {
    if (paths[i].is_whole_render && !labels[i].path_fields.empty())
      keys.push_back(labels[i].path_fields);
  }
  std::vector<PassName> short_names;
  std::vector<PassName> names;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto found = std::ranges::find_if(
        keys, [&](const Fields& key) { return has_all_fields(labels[i].path_fields, key); });
    const Fields key = found == keys.end() ? Fields() : *found;
    const bool keeps_layer_names = paths[i].is_whole_render;
    const bool is_view_layer = keeps_layer_names && has_multiple_renders;
    const std::string view_layer = is_view_layer     ? join_fields(labels[i].path_fields)
                                   : keys.size() > 1 ? join_fields(key)
                                                     : "";
    short_names.push_back(
        {view_layer,
         keeps_layer_names ? "" : join_fields(remove_fields(labels[i].name_fields, key))});
    names.push_back({view_layer, keeps_layer_names
                                     ? ""
                                     : join_fields(remove_fields(labels[i].path_fields, key))});
  }
  // Use directory names only if the file name is ambiguous.
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto is_same = [&](const PassName& other) {
      return other.view_layer == short_names[i].view_layer && other.pass == short_names[i].pass;
    };
    if (!short_names[i].pass.empty() && std::ranges::count_if(short_names, is_same) == 1)
      names[i] = short_names[i];
  }
  return names;
}

}  // namespace moblur::passes
