// A session's providers, and how each graph is shared among them.
#pragma once

#include <tenon/graph/graph_checksum.hpp>
#include <tenon/graph/partition.hpp>
#include <tenon/graph/passes/remove_dead_nodes.hpp>
#include <tenon/plan/kernel_graph.hpp>
#include <tenon/runtime/cpu_fallback.hpp>
#include <tenon/runtime/device_match.hpp>
#include <tenon/runtime/placed_part.hpp>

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
        std::unique_ptr<Provider> provider =
            classified_as(ErrorCode::provider, [&] { return choice.create(context_); });
        KernelTable kernels{{provider->kernels()}, {}, host_.isas()};
        members_.push_back({choice.name, std::move(provider), std::move(kernels)});
      } catch (...) {
        rethrow_in(text("provider ", choice.name));
      }
    }

    for (const Member& member : members_) add_operators_of(member, runtime.table);
    if (context_.config[options::context_enable]) open_cache(graph);
  }

  void offer(BoundGraph& graph, Offer offer) override {
    if (offer == Offer::leftovers && find_without_kernel(graph) == nullptr) return;
    place(graph, offer == Offer::standard ? Offer::standard : Offer::lowered);
    if (offer == Offer::lowered && context_.config[options::disable_cpu_fallback])
      refuse_cpu_nodes(graph.analyzed());
    if (const Node* node = offer == Offer::leftovers ? find_without_kernel(graph) : nullptr)
      fail(ErrorCode::unsupported, node_label(*node),
           ": no provider takes it, and the CPU has no kernel for it");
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

    Offer form() const { return kernels.entries().empty() ? Offer::standard : Offer::lowered; }
  };

  // Adds the provider's operators to the session's table, so that a node can be bound, and its
  // outputs typed, even if the CPU could not run it. A node that the CPU would expand as a function
  // then stays whole.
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
    cache_.open(path_from_utf8(path), identity.value(),
                [&log = runtime_.log](std::string_view message) {
                  if (log) log(LogLevel::warning, message);
                });
  }

  const Node* find_without_kernel(const BoundGraph& graph) const {
    for (const NodeId id : graph.nodes()) {
      if (graph.node(id).part == nullptr && !is_hosts(*graph.match(id).entry))
        return &graph.node(id);
    }
    return nullptr;
  }

  std::vector<bool> shape_nodes(const AnalyzedGraph& all) const {
    return find_shape_nodes(all.graph, all.matches,
                            [&](const OperatorEntry& entry) { return is_hosts(entry); });
  }

  bool takes(const Member& member, const AnalyzedGraph& all, const Node& node,
             const KernelMatch& on_host) const {
    if (node.part != nullptr ||
        std::any_of(node.attributes.begin(), node.attributes.end(), subgraph_in))
      return false;
    // An operator that the user has replaced must reach the user's kernel.
    bool is_lost = on_host.entry->replaces && is_hosts(*on_host.entry);
    if (member.form() == Offer::lowered) {
      const KernelMatch own = match_on_device(member.kernels, all, node, runtime_.environment);
      if (!own) return false;
      is_lost = is_lost && !own.entry->replaces;
    }
    return !is_lost && member.provider->supports(all.graph, node);
  }

  // Providers with kernels are offered the graph later than those that compile subgraphs. A node
  // that one of them will take is withheld from less preferred providers in the meantime.
  std::vector<int> choose_owners(const AnalyzedGraph& all, Offer form) const {
    const std::vector<bool> is_shape_node = shape_nodes(all);
    std::vector<int> owners(all.matches.size(), on_cpu);
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const auto first = std::find_if(members_.begin(), members_.end(), [&](const Member& member) {
        if (member.form() == Offer::lowered && is_shape_node[i]) return true;
        return member.form() >= form && takes(member, all, all.graph.nodes[i], all.matches[i]);
      });
      if (first == members_.end() || first->form() != form) continue;
      owners[i] = form == Offer::lowered && is_shape_node[i]
                      ? in_any_plan
                      : static_cast<int>(first - members_.begin());
    }
    return owners;
  }

  void place(BoundGraph& graph, Offer form) {
    const auto has_form = [&](const Member& member) { return member.form() == form; };
    if (std::none_of(members_.begin(), members_.end(), has_form)) return;
    const AnalyzedGraph& all = graph.analyzed();
    const std::vector<int> owners = choose_owners(all, form);
    // A part with kernels is planned whole, before any of it runs.
    const std::vector<NodeGroup> groups =
        group_nodes(all.graph, owners, [&](int node, Index input) {
          return form == Offer::lowered && graph.schema(node).input(input).is(Arg::decides_shape);
        });
    std::vector<GraphPart> parts = extract_parts(all, owners, groups);
    for (NodeId id = 0; id < std::ssize(owners); ++id) {
      if (owners[id] >= 0) graph.remove(id);
    }
    std::vector<std::shared_ptr<PlacedPart>> placed;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Member& member = members_[groups[i].owner];
      std::vector<std::optional<Shape>> fixed;
      for (const ValueId id : parts[i].outputs) {
        const Shape* shape = all.slot(id).shape;
        fixed.push_back(shape == nullptr ? std::nullopt : std::optional{*shape});
      }
      placed.push_back(std::make_shared<PlacedPart>(member.name, parts[i].graph, std::move(fixed)));
      graph.insert(no_node, {.name = text(member.name, "_", member.parts++),
                             .domain = std::string{internal_domain},
                             .op_type = "Partition",
                             .inputs = std::move(parts[i].inputs),
                             .outputs = std::move(parts[i].outputs),
                             .part = placed.back()});
    }
    // Removes the shape nodes that only parts read, since their inputs may now be inside a part.
    for (auto id = static_cast<NodeId>(owners.size()); id-- > 0;) {
      const std::vector<ValueId>& outputs = graph.node(id).outputs;
      const auto is_unused = [&](ValueId output) { return graph.uses(output) == 0; };
      if (owners[id] == in_any_plan && std::all_of(outputs.begin(), outputs.end(), is_unused))
        graph.remove(id);
    }
    graph.settle();
    // The parts then hold their weights alone, and can free them as they pack them.
    remove_dead_nodes(graph, {runtime_.table, runtime_.environment});
    graph.settle();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const bool is_in_graph = placed[i].use_count() > 1;
      if (is_in_graph) compile(members_[groups[i].owner], std::move(parts[i].graph), *placed[i]);
    }
  }

  static void compile(Member& member, Graph graph, PlacedPart& part) {
    try {
      classified_as(ErrorCode::provider,
                    [&] { part.set_partition(member.provider->compile(std::move(graph))); });
    } catch (...) {
      rethrow_in(text("provider ", member.name));
    }
  }

  // Nodes that only compute shapes are the planner's work, wherever the rest runs.
  void refuse_cpu_nodes(const AnalyzedGraph& all) const {
    const std::vector<bool> is_shape_node = shape_nodes(all);
    std::vector<const Node*> left;
    for (std::size_t i = 0; i < is_shape_node.size(); ++i) {
      if (!is_shape_node[i] && all.graph.nodes[i].part == nullptr)
        left.push_back(&all.graph.nodes[i]);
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
