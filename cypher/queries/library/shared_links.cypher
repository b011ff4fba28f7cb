// The pairs of nodes that the most layers link, in either direction.
// $dataset (dataset): the dataset
// $at_least (integer = 2): the least number of layers
// $limit (integer = 20): the most rows to give
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE l.derived_from IS NULL
WITH collect(DISTINCT l.type) AS types
MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
CALL (a) { MATCH (a)-[r]->(b) RETURN r, b }
WITH * WHERE b.dataset = a.dataset AND type(r) IN types
WITH r, CASE WHEN [a.kind, toString(a.id)] < [b.kind, toString(b.id)] THEN [a, b] ELSE [b, a] END AS ends
WITH ends[0] AS a, ends[1] AS b, collect(DISTINCT [type(r), r.context]) AS marks
WHERE size(marks) >= $at_least
WITH a, b, marks ORDER BY size(marks) DESC, a.id, b.id LIMIT $limit
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE any(mark IN marks WHERE mark[0] = l.type AND (l.context IS NULL OR mark[1] = l.context))
WITH a, b, l.name AS layer ORDER BY layer
WITH a, b, collect(layer) AS layers
RETURN a.id AS source, b.id AS target, size(layers) AS shared_by, layers,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
ORDER BY shared_by DESC, source, target
