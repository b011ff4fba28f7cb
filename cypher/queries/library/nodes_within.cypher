// The nodes within a radius of a node or of a place, nearest first.
// $dataset (dataset): the dataset
// $radius (number): in km on the globe, and otherwise in the positions' unit
// $id (id = null): the node at the centre
// $kind (kind = null): its kind, where kinds share an id
// $lat (number = null): the centre's latitude, instead of a node
// $lon (number = null): the centre's longitude
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
OPTIONAL MATCH (c:Node {dataset: $dataset, id: $id}) USING INDEX SEEK c:Node(dataset, id)
WHERE $kind IS NULL OR c.kind = $kind
WITH coalesce(c.location, point({latitude: $lat, longitude: $lon})) AS centre
MATCH (n:Node {dataset: $dataset}) USING INDEX SEEK n:Node(dataset)
// Neo4j measures in metres on a sphere of 6378.14 km, and Interplex in km on one of 6371.0088.
WITH n, min(point.distance(centre, n.location) *
  CASE WHEN centre.crs STARTS WITH 'wgs' THEN 6371.0088 / 6378140 ELSE 1 END) AS distance
WHERE distance <= $radius
RETURN n.id AS id, n[$names[n.kind]] AS name, n.kind AS kind, distance
ORDER BY distance, id
