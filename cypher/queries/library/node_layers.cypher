// One node's degree, strength and neighbours in each layer where it has links.
// $dataset (dataset): the dataset
// $id (id): the node
// $kind (kind = null): its kind, where kinds share an id
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (n:Node {dataset: $dataset, id: $id}) USING INDEX SEEK n:Node(dataset, id)
WHERE $kind IS NULL OR n.kind = $kind
CALL (n) { MATCH (n)-[r]-(m) RETURN r, m }
WITH * WHERE m.dataset = $dataset
WITH n, r, m ORDER BY m.id
WITH n, type(r) AS type, r.context AS context, count(*) AS degree,
  sum(coalesce(r.weight, 1.0)) AS strength, collect(DISTINCT m) AS others
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE type = l.type AND (l.context IS NULL OR context = l.context)
RETURN n.kind AS kind, l.name AS layer, degree, strength, [m IN others | m.id] AS neighbours,
  [m IN others | coalesce(toString(m[$names[m.kind]]), m.id)] AS neighbour_names
ORDER BY kind, degree DESC, layer
