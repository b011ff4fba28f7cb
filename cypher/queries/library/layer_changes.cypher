// The links gained, lost and reweighted from one layer or time to another.
// $dataset (dataset): the dataset
// $before (layer): the earlier layer, by its name or its time
// $after (layer): the later one
// $change (change = null): only gained, lost or reweighted
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(old {name: $before})
USING INDEX SEEK d:Dataset(name)
MATCH (d)-[:HAS_LAYER]->(new {name: $after})
WITH old, new, old.directed OR coalesce(old.source_layer <> old.target_layer, false) AS ordered
MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
CALL (a, old, new, ordered) {
  MATCH (a)-[r]-(b)
  WITH r, b, type(r) = old.type AND (old.context IS NULL OR r.context = old.context) AS in_old,
    type(r) = new.type AND (new.context IS NULL OR r.context = new.context) AS in_new
  WHERE (in_old OR in_new) AND b.dataset = $dataset AND CASE WHEN ordered THEN startNode(r) = a
    WHEN a.kind = b.kind THEN toString(a.id) < toString(b.id) ELSE a.kind = old.source_kind END
  RETURN b, min(CASE WHEN in_old THEN coalesce(r.weight, 1.0) END) AS weight_before,
    min(CASE WHEN in_new THEN coalesce(r.weight, 1.0) END) AS weight_after
}
WITH *, CASE WHEN weight_before IS NULL THEN 'gained' WHEN weight_after IS NULL THEN 'lost'
  WHEN abs(weight_after - weight_before) > 1e-12 * abs(weight_after) THEN 'reweighted' END AS change
WHERE change = coalesce($change, change)
RETURN a.id AS source, b.id AS target, change, weight_before, weight_after,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
ORDER BY change, source, target
