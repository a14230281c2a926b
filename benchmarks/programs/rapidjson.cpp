// packages: rapidjson-dev libstdc++-12-dev-s390x-cross
// Writes records as JSON, parses them into a tree, and reads the tree back. Exceptions are on.
#include <cstdio>
#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

int main() {
  static const char *const names[] = {"bolt", "a \"quoted\" washer", "line\nbreak", "caf\xc3\xa9"};
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer> writer(text);
  unsigned long seed = 9, written = 0, read = 0;
  writer.StartArray();
  for (int i = 0; i < 500; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    written += seed >> i % 50;
    writer.StartObject();
    writer.Key("id"), writer.Uint64(seed >> i % 50);
    writer.Key("name"), writer.String(names[seed >> 62]);
    writer.Key("price"), writer.Double((seed >> 44) / 300.0);
    writer.Key("stocked"), writer.Bool(seed >> 33 & 1);
    writer.Key("sizes"), writer.StartArray();
    for (int k = 0; k < i % 5; k++) writer.Int(short(seed >> 8 * k));
    writer.EndArray(), writer.EndObject();
  }
  writer.EndArray();
  rapidjson::Document tree;
  if (tree.Parse(text.GetString()).HasParseError()) return 1;
  double total = 0;
  long sizes = 0;
  for (const auto &record : tree.GetArray()) {
    read += record["id"].GetUint64();
    if (record["stocked"].GetBool()) total += record["price"].GetDouble();
    for (const auto &size : record["sizes"].GetArray()) sizes += size.GetInt();
    sizes += record["name"].GetStringLength();
  }
  std::printf("%zu bytes, %lx %a %ld\n", text.GetSize(), read, total, sizes);
  return read != written;
}
