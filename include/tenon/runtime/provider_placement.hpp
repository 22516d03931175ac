// A session's providers, and how each graph is shared among them.
#pragma once

#include <tenon/graph/graph_checksum.hpp>
#include <tenon/graph/optimize.hpp>
#include <tenon/graph/partition.hpp>
#include <tenon/graph/sort_nodes.hpp>
#include <tenon/runtime/device_match.hpp>
#include <tenon/runtime/partition_operator.hpp>
#include <tenon/runtime/program.hpp>

namespace tenon::detail {

class ProviderPlacement final : public Placement {
 public:
  ProviderPlacement(std::span<const ProviderChoice> choices, const Graph& graph, Runtime& runtime)
      : runtime_{runtime},
        host_{runtime.table},
        context_{runtime.environment.config,
                 runtime.within_node.count(),
                 runtime.executor,
                 runtime.environment.cpu,
                 host_,
                 runtime.tracer.get(),
                 cache_} {
    for (const ProviderChoice& choice : choices) {
      if (!choice.create) break;  // the CPU, which takes all that is left
      try {
        std::unique_ptr<Provider> provider = choice.create(context_);
        KernelTable kernels{{provider->kernels()}, {}, host_.isas()};
        members_.push_back({choice.name, std::move(provider), std::move(kernels)});
      } catch (...) {
        rethrow_in(text("provider ", choice.name));
      }
    }
    runtime.table.add(entries<Pinned<>, PartitionOperator>());
    for (const Member& member : members_) add_operators_of(member, runtime.table);
    if (context_.config[options::context_enable]) open_cache(graph);
  }

  void optimize(Graph& graph) override {
    for (const Node& node : graph.nodes) {
      if (PartitionOperator::is(node)) fail(node_label(node), ": the operator is reserved");
    }
    const auto offer = [&](GraphForm form) {
      place(graph, form);
      if (form == GraphForm::lowered && context_.config[options::disable_cpu_fallback])
        refuse_cpu_nodes(graph);
    };
    detail::optimize(graph, {runtime_.table, runtime_.environment}, context_.tracer, offer);
    // A fusion may have brought in an operator that only a provider has.
    if (find_without_kernel(graph) != nullptr) place(graph, GraphForm::lowered);
    if (const Node* node = find_without_kernel(graph))
      fail(node_label(*node), ": no provider takes it, and the CPU has no kernel for it");
  }

  const std::vector<NodeInfo>* nodes_within(const ProgramNode& node) const override {
    const PlacedPart* part = part_of(node);
    return part == nullptr ? nullptr : &part->nodes;
  }

  static const PlacedPart* part_of(const ProgramNode& node) {
    const Schema& schema = node.kernel.schema();
    return schema.domain == internal_domain && schema.name == "Partition"
               ? &PartitionOperator::part_in(node.kernel.attributes())
               : nullptr;
  }

  std::vector<const Provider*> providers() const {
    std::vector<const Provider*> all(members_.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = members_[i].provider.get();
    return all;
  }

 private:
  struct Member {
    std::string name;
    std::unique_ptr<Provider> provider;
    KernelTable kernels;
    int parts = 0;

    GraphForm form() const {
      return kernels.entries().empty() ? GraphForm::standard : GraphForm::lowered;
    }
  };

  // So that a node can be bound, and its outputs typed, although the CPU could not run it. One that
  // the CPU would expand as a function then stays whole.
  void add_operators_of(const Member& member, KernelTable& table) {
    for (const OperatorEntry* entry : member.kernels.entries()) {
      const KernelTable::Entries own = host_.find(entry->schema.domain, entry->schema.name);
      const auto is_function = [&](const OperatorEntry* one) {
        return one->expand != nullptr && !one->replaces && entry->accepts == nullptr;
      };
      if (entry->schema.domain == internal_domain ||
          !std::all_of(own.begin(), own.end(), is_function))
        continue;
      OperatorEntry* preferred = &stand_ins_.emplace_back(*entry);
      preferred->replaces = true;
      table.add({&preferred, 1});
    }
  }

  bool is_hosts(const OperatorEntry& entry) const {
    return is_among(host_.find(entry.schema.domain, entry.schema.name), entry);
  }

  void open_cache(const Graph& graph) {
    const std::string_view path = context_.config[options::context_file_path];
    if (path.empty())
      fail(options::context_enable.key, " needs a file in ", options::context_file_path.key);
    GraphChecksum identity;
    identity.add(version);
    identity.add(graph);
    for (const OptionInfo* option : host_.options()) {
      if (!option->key.starts_with("ep.") && !option->key.starts_with("threads."))
        identity.add(context_.config.as_text(*option));
    }
    for (const Member& member : members_)
      identity.add(text(member.name, ": ", member.provider->identity()));
    cache_.open(path, identity.value(), [&log = runtime_.log](std::string_view message) {
      if (log) log(LogLevel::warning, message);
    });
  }

  const Node* find_without_kernel(Graph& graph) const {
    const std::vector<KernelMatch> matches = bind_graph(graph, runtime_.table);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (!PartitionOperator::is(graph.nodes[i]) && !is_hosts(*matches[i].entry))
        return &graph.nodes[i];
    }
    return nullptr;
  }

  std::vector<bool> shape_nodes(const Graph& graph, std::span<const KernelMatch> matches) const {
    return find_shape_nodes(graph, matches,
                            [&](const OperatorEntry& entry) { return is_hosts(entry); });
  }

  bool takes(const Member& member, const Graph& graph, const Node& node, const KernelMatch& on_host,
             const FixedShapes& shapes) const {
    if (PartitionOperator::is(node) ||
        std::any_of(node.attributes.begin(), node.attributes.end(), subgraph_in))
      return false;
    // An operator that the user has replaced must reach the user's kernel.
    bool is_lost = on_host.entry->replaces && is_hosts(*on_host.entry);
    if (member.form() == GraphForm::lowered) {
      const KernelMatch own =
          match_on_device(member.kernels, graph, node, shapes, runtime_.environment);
      if (!own) return false;
      is_lost = is_lost && !own.entry->replaces;
    }
    return !is_lost && member.provider->supports(graph, node);
  }

  // A node that a provider with kernels will take later is kept from those that come after it.
  std::vector<int> choose_owners(const Graph& graph, std::span<const KernelMatch> matches,
                                 GraphForm form) const {
    const PartialShapes shapes{graph, matches};
    const std::vector<bool> is_shape_node = shape_nodes(graph, matches);
    std::vector<int> owners(matches.size(), on_cpu);
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const auto first = std::find_if(members_.begin(), members_.end(), [&](const Member& member) {
        if (member.form() == GraphForm::lowered && is_shape_node[i]) return true;
        return member.form() >= form &&
               takes(member, graph, graph.nodes[i], matches[i], shapes.fixed());
      });
      if (first == members_.end() || first->form() != form) continue;
      owners[i] = form == GraphForm::lowered && is_shape_node[i]
                      ? in_any_plan
                      : static_cast<int>(first - members_.begin());
    }
    return owners;
  }

  void place(Graph& graph, GraphForm form) {
    const auto has_form = [&](const Member& member) { return member.form() == form; };
    if (std::none_of(members_.begin(), members_.end(), has_form)) return;
    const std::vector<KernelMatch> matches = bind_graph(graph, runtime_.table);
    const std::vector<int> owners = choose_owners(graph, matches, form);
    // A part with kernels is planned whole, before any of it runs.
    const std::vector<NodeGroup> groups = group_nodes(graph, owners, [&](int node, Index input) {
      return form == GraphForm::lowered &&
             matches[node].entry->schema.input(input).is(Arg::decides_shape);
    });
    std::vector<GraphPart> parts = extract_parts(graph, matches, owners, groups);

    std::vector<bool> dropped(owners.size());
    for (std::size_t i = 0; i < owners.size(); ++i) dropped[i] = owners[i] >= 0;
    drop_nodes(graph, dropped);
    std::vector<std::shared_ptr<PlacedPart>> placed;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Member& member = members_[groups[i].owner];
      placed.push_back(std::make_shared<PlacedPart>(describe(member.name, parts[i].graph)));
      graph.nodes.push_back({.name = text(member.name, "_", member.parts++),
                             .domain = std::string{internal_domain},
                             .op_type = "Partition",
                             .inputs = std::move(parts[i].inputs),
                             .outputs = std::move(parts[i].outputs),
                             .attributes = {PartitionOperator::carrying(placed.back())}});
    }
    sort_nodes(graph);
    // The parts then hold their weights alone, and can free them as they pack them.
    remove_dead_nodes(graph, {runtime_.table, runtime_.environment});
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const bool is_in_graph = placed[i].use_count() > 1;
      if (is_in_graph) compile(members_[groups[i].owner], std::move(parts[i].graph), *placed[i]);
    }
  }

  static void compile(Member& member, Graph graph, PlacedPart& part) {
    try {
      part.partition = member.provider->compile(std::move(graph));
    } catch (...) {
      rethrow_in(text("provider ", member.name));
    }
    part.partition->describe(part.nodes);
  }

  static PlacedPart describe(const std::string& provider, const Graph& graph) {
    const auto names = [&](const std::vector<ValueId>& ids) {
      std::vector<std::string> all;
      for (const ValueId id : ids) {
        if (id != no_value) all.push_back(graph.values[id].name);
      }
      return all;
    };
    PlacedPart part{provider, names(graph.inputs), names(graph.outputs)};
    for (const Node& node : graph.nodes) {
      part.nodes.push_back({.name = name_or_number(node.name, node.position),
                            .domain = node.domain,
                            .op_type = node.op_type,
                            .inputs = names(node.inputs),
                            .outputs = names(node.outputs),
                            .provider = provider});
    }
    return part;
  }

  // Nodes that only compute shapes are the planner's work, wherever the rest runs.
  void refuse_cpu_nodes(Graph& graph) const {
    const std::vector<bool> is_shape_node = shape_nodes(graph, bind_graph(graph, runtime_.table));
    std::vector<const Node*> left;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!is_shape_node[i] && !PartitionOperator::is(graph.nodes[i]))
        left.push_back(&graph.nodes[i]);
    }
    refuse_cpu_fallback(left);
  }

  const Runtime& runtime_;
  KernelTable host_;
  std::deque<OperatorEntry> stand_ins_;
  ProgramCache cache_;
  ProviderContext context_;
  std::vector<Member> members_;
};

}  // namespace tenon::detail
