// What an output may replace.

#include <OpenEXR/ImfStandardAttributes.h>

#include "io/files/checksum.h"
#include "support/render_fixture.h"
#include "support/tiny_shot.h"

namespace moblur::test {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> kOutputs{"out.exr", "out.png", "out.jpg",
                                        "out.tif", "out.dpx", "out.tga"};

struct OutputFixture : RenderFixture {
  OutputFixture() {
    save_shot("in", [](int frame) { return make_tiny_render(frame); });
  }

  // Simulates another program that keeps the existing attributes.
  void resave_exr(const std::string& name, const std::function<void(exr::Part&)>& change) const {
    exr::Part part{read_header(name), exr::Reader(*this / name).read_all(0)};
    change(part);
    save(name, {part});
  }

  void retouch(const std::string& name) const {
    if (name.ends_with(".exr"))
      return resave_exr(name, [](exr::Part& part) { part.channels[1].plane.set(3, 3, 1); });
    raster::RasterImage image = raster::read(*this / name);
    image.channels[0].set(3, 3, 1);
    write_raster(*this / name, image);
  }

  void check_rejected(const std::string& command, const std::string& name,
                      const char* cause) const {
    CAPTURE(command);
    const std::string before = read_file(*this / name);
    const ProgramResult result = run_unchecked(command);
    CAPTURE(result.err);
    CHECK(result.exit_code == 2);
    CHECK(result.err.contains(cause));
    CHECK((read_file(*this / name) == before));
  }
};

TEST_CASE_FIXTURE(OutputFixture, "a foreign file is rejected before anything is written") {
  save("other.0003.exr", {make_tiny_render(1)});
  write_raster(*this / "other.0003.png", {{filled_plane(kFrame, SampleType::Float, 1)}});
  for (const std::string extension : {"exr", "png"}) {
    const std::string name = "other.0003." + extension;
    const std::string before = read_file(*this / name);
    for (const std::string command : {"blur", "trail", "blur --skip-existing", "blur --dry-run"})
      check_rejected(command + " in.####.exr -o other.####." + extension, name, "--overwrite");
    CHECK_FALSE(exists(*this / ("other.0001." + extension)));
    run("in.####.exr --overwrite -o other.####." + extension);
    CHECK(read_file(*this / name) != before);
  }
  check_rejected("in.####.exr -o in.####.exr --overwrite", "in.0001.exr", "overwrite the input");
}

TEST_CASE_FIXTURE(OutputFixture, "a foreign file that cannot be decoded is rejected too") {
  const std::string render = read_file(*this / "in.0001.exr");
  for (const std::string& contents :
       {render.substr(0, render.size() - 100), std::string("notes")}) {
    for (const std::string name : {"out.exr", "out.png", "out"}) {
      write_file(*this / name, contents);
      check_rejected("in.0002.exr -o " + name, name, "did not write it");
    }
  }
  // An empty file, as from mktemp, may be replaced.
  for (const char* name : {"out.exr", "r.json"}) write_file(*this / name, "");
  run("in.0002.exr -o out.exr --report r.json");
}

TEST_CASE_FIXTURE(OutputFixture, "an output is replaced until someone retouches it") {
  for (const std::string& name : kOutputs) {
    run("in.0002.exr --shutter-angle 90 -o " + name);
    run("in.0002.exr -o " + name);
    retouch(name);
    check_rejected("in.0002.exr --skip-existing -o " + name, name, "has changed since");
    CHECK(run("in.0002.exr --skip-existing --overwrite -o " + name).err.contains("Wrote"));
  }
  resave_exr("out.exr", [](exr::Part& part) { Imf::addComments(part.header, "graded"); });
  check_rejected("in.0002.exr -o out.exr", "out.exr", "has changed since");
}

TEST_CASE_FIXTURE(OutputFixture,
                  "an edit in place, such as a new time code in a DPX header, is kept") {
  run("in.0002.exr -o out.dpx");
  write_file(*this / "out.dpx", read_file(*this / "out.dpx").replace(1920, 4, "\1\2\3\4"));
  check_rejected("in.0002.exr -o out.dpx", "out.dpx", "has changed since");
}

TEST_CASE_FIXTURE(OutputFixture, "a truncated output is written again") {
  for (const std::string& name : kOutputs) {
    CAPTURE(name);
    const std::string command = "in.0002.exr --skip-existing -o " + name;
    run(command);
    const std::uintmax_t size = fs::file_size(*this / name);
    for (const std::uintmax_t kept_size : {size - 5, size * 2 / 3}) {
      fs::resize_file(*this / name, kept_size);
      CHECK(run(command).err.contains("Wrote"));
      CHECK(fs::file_size(*this / name) == size);
    }
    CHECK(run(command).err.contains("Skipped"));
  }
}

TEST_CASE_FIXTURE(OutputFixture, "an output with a run of zeros is never skipped as complete") {
  save_cycles("still.exr", make_cycles_channels(make_crossing_scene(2)));
  // An uncompressed EXR file still decodes, and is indistinguishable from one painted black.
  for (const auto& [output, is_rejected] : {std::pair<std::string, bool>("out.exr", false),
                                            {"out.png", false},
                                            {"out.tif", false},
                                            {"raw.exr --compression none", true},
                                            {"out.dpx", false}}) {
    CAPTURE(output);
    const std::string command = "still.exr --skip-existing -o " + output;
    const std::string name = output.substr(0, 7);
    run(command);
    std::string bytes = read_file(*this / name);
    write_file(*this / name, bytes.replace(bytes.size() / 2, 512, 512, '\0'));
    if (is_rejected) check_rejected(command, name, "has changed since");
    CHECK(run(command + (is_rejected ? " --overwrite" : "")).err.contains("Wrote"));
    CHECK(run(command).err.contains("Skipped"));
  }
}

TEST_CASE_FIXTURE(OutputFixture, "sheets, inspect's image and reports pass the same guard") {
  for (const auto& [command, name] :
       {std::pair<std::string, std::string>("wedge in.0002.exr -o ", "sheet.png"),
        {"inspect in.0002.exr -o ", "vectors.png"},
        {"in.0002.exr -o out.exr --report ", "r.json"}}) {
    write_file(*this / name, "{}");
    check_rejected(command + name, name, "did not write it");
    run(command + name + " --overwrite");
    run(command + name);
  }
  write_file(*this / "r.json", read_file(*this / "r.json") + "checked\n");
  check_rejected("in.0002.exr -o out.exr --report r.json", "r.json", "has changed since");
  CHECK(run_unchecked("absent.exr -o out.exr --report r.json --overwrite").exit_code == 1);
  CHECK(read_file(*this / "r.json").contains("absent.exr"));
  write_raster(*this / "beauty.png", {{filled_plane({0, 0, 48, 32}, SampleType::Float, 1)}});
  check_rejected("inspect beauty.png --motion-file in.0002.exr --overwrite -o beauty.png",
                 "beauty.png", "overwrite the input");
  write_file(*this / "config", "overwrite = true\n");
  check_rejected("in.0002.exr --config config -o config", "config", "overwrite the input");
}

TEST_CASE_FIXTURE(OutputFixture, "the outputs and reports of earlier releases are recognized") {
  run("in.0002.exr -o out.exr");
  // Release 0.1.0 wrote a fingerprint alone.
  resave_exr("out.exr", [](exr::Part& part) {
    for (const char* name : {"moblur:seal", "moblur:provenance"}) part.header.erase(name);
  });
  write_file(*this / "r.json", "{\n  \"report_version\": 1,\n  \"moblur_version\": \"0.2.0\"\n}\n");
  run("in.0002.exr -o out.exr --report r.json");
  // Release 0.2.0 kept an image's fingerprint and checksum in its Software field.
  const Plane gray = filled_plane(kFrame, SampleType::Float, 0.5F);
  for (const std::string name : {"old.png", "old.tif"}) {
    std::string software = "moblur 1:0123456789abcdef";
    if (name == "old.tif") software += " " + std::string(kBlankChecksum);
    EncodedFile file =
        make_encoded_file(*this / name, raster::encode(name, {{gray}, {.software = software}}));
    embed_checksum(file);
    write_atomically(file);
    run("in.0002.exr -o " + name);
  }
}

}  // namespace
}  // namespace moblur::test
