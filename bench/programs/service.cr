# For Crystal's compiler to infer the types of. It is never run. The syntax trees and the types of
# the standard library stay alive, and are changed as inference goes on.
require "json"
require "yaml"
require "csv"
require "option_parser"
require "ecr/processor"
require "compress/zip"
require "compiler/crystal/formatter"

record Item, name : String, price : Float64, tags : Array(String) do
  include JSON::Serializable
  include YAML::Serializable
end

class Order
  include JSON::Serializable
  include YAML::Serializable
  getter customer : String, placed : Time, items : Array(Item), notes : Hash(String, String | Int64)?
end

format = "json"
OptionParser.parse do |parser|
  parser.on("-f FORMAT", "The input's format") { |name| format = name }
end
orders = format == "json" ? Array(Order).from_json(STDIN) : Array(Order).from_yaml(STDIN)
CSV.build(STDOUT) do |csv|
  orders.group_by(&.customer).each do |customer, placed|
    csv.row customer, placed.flat_map(&.items).sum(&.price), placed.max_of(&.placed)
  end
end
puts orders.to_pretty_json, orders.to_yaml
Compress::Zip::File.open(ARGV[0]) do |archive|
  archive.entries.each do |entry|
    source = ECR.process_string(entry.open(&.gets_to_end), entry.filename)
    puts Crystal.format(source), Crystal::Parser.parse(source).clone.transform(Crystal::Transformer.new)
  end
end

{% for version in 1..10 %}
  record Event{{version}}, order : Order, item : Item?, counts : Hash(String, Int32) do
    include JSON::Serializable
    include YAML::Serializable
  end
  puts Array(Event{{version}}).from_json(STDIN).sort_by(&.counts.size).uniq.to_yaml
{% end %}
