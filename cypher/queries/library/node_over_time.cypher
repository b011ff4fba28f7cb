// One node's degree, or another measure, at each time.
// $dataset (dataset): the dataset
// $id (id): the node
// $kind (kind = null): its kind, where kinds share an id
// $measure (measure = "degree"): degree, strength, or a measure that is stored for each layer
// $family (text = null): only the layers of this family
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE l.time IS NOT NULL AND CASE WHEN $family IS NULL THEN l.derived_from IS NULL
  ELSE l.family = $family END
MATCH (n:Node {dataset: $dataset, id: $id}) USING INDEX SEEK n:Node(dataset, id)
WHERE n.kind IN [l.source_kind, l.target_kind] AND ($kind IS NULL OR n.kind = $kind)
CALL (n, l) {
  MATCH (n)-[r]-(m) WHERE type(r) = l.type AND (l.context IS NULL OR r.context = l.context)
  WITH r, m SKIP 0 WHERE m.dataset = $dataset
  RETURN count(*) AS degree, sum(coalesce(r.weight, 1.0)) AS strength
}
RETURN l.time AS time, l.name AS layer, n.id AS id, n[$names[n.kind]] AS name, n.kind AS kind,
  CASE $measure WHEN 'degree' THEN degree WHEN 'strength' THEN strength
  ELSE n[[i IN range(0, size(l._measures) - 1)
    WHERE l._measures[i] = $measure AND l._measure_kinds[i] = n.kind | l._measure_keys[i]][0]] END AS value
ORDER BY kind, l.family, time
