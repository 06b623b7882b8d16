"""Random walks on a weighted networkx graph, with one call for a step of all the walkers."""

import networkx as nx
import numpy as np

import drawlots

# Characters of the novel, with edges weighted by how often two appear together.
graph = nx.les_miserables_graph()
names = list(graph)
steps = drawlots.AliasMatrix(nx.to_scipy_sparse_array(graph, nodelist=names), rng=0)

# 200 walks from each node. In a graph with dead ends, pass if_empty=-1 to let a walk stop.
path = [np.arange(len(names)).repeat(200)]
for _ in range(60):
    path.append(steps.draw(path[-1]))
walks = np.column_stack(path)

print("one walk:", " > ".join(names[node] for node in walks[0, :6]))

# A long walk ends at each node in proportion to the weight of that node's edges.
shares = np.bincount(walks[:, -1], minlength=len(names)) / len(walks)
for node in np.argsort(-shares)[:3]:
    expected = graph.degree(names[node], weight="weight") / (2 * graph.size(weight="weight"))
    print(f"{names[node]}: {shares[node]:.1%} of the walks end here, {expected:.1%} expected")
