# Random queries, each with exactly one right answer.
#
# A relation is { sql, columns, rows }: an item for FROM, its scope, and roughly
# its size, by which joins are kept from exploding.
package Differential::Query;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(max min sum uniq);

use Differential::Expression qw(column expression hazard predicate);
use Differential::Random     qw(between chance pick weighted);
use Differential::Schema     qw(columns_of tables);
use Differential::Value      qw(canonical constant derive finish infinity kind tag);

our @EXPORT_OK = qw(random_query);

# The most rows that a join aims at, and the most that it can be trusted to have
my $JOIN_ROWS = 1500;
my $MOST_ROWS = 50_000;
my $CORRELATED_PAIRS = 1e6;

# Of the query in the making
my ($aliases, $with_extremes);

# Making these afresh for each query would take most of the time.
my %scopes;

sub new_alias { return 't' . ++$aliases; }
sub depth     { return weighted(11 => 0, 6 => 1, 2 => 2, 1 => 3); }

sub list
{
	my (@values) = @_;

	return join ', ', map { $_->{sql} } @values;
}

sub clause
{
	my ($keyword, @conditions) = @_;

	return @conditions ? " $keyword " . join ' AND ', @conditions : '';
}

sub maybe_predicate
{
	my ($probability, $scope) = @_;

	return chance($probability) ? predicate($scope, weighted(6 => 0, 3 => 1, 1 => 2)) : ();
}

# Relations

sub table
{
	my ($name) = @_;
	my $table = weighted(map { $_->{weight} => $_ } grep { !$name || $_->{name} eq $name } tables());
	my $alias = new_alias();

	return {
		sql => tag($table->{feature}, "$table->{name} $alias"),
		columns => $scopes{"$table->{name} $alias $with_extremes"} //=
		  [ columns_of($table, $alias, $with_extremes) ],
		rows => $table->{rows}
	};
}

# Makes a relation of a query that returns these values.
sub nest
{
	my ($feature, $sql, $values, $rows) = @_;
	my $alias = new_alias();
	my @names = map { "c$_" } 1 .. @$values;

	return {
		sql => tag($feature, "($sql) $alias (" . join(', ', @names) . ')'),
		columns => [ map { +{ %{ $values->[$_] }, sql => "$alias.$names[$_]" } } 0 .. $#names ],
		rows => $rows
	};
}

# Any two relations can be joined, since each has one of these.
sub integer_key
{
	my ($relation) = @_;
	my @keys = grep { ($_->{pool} // '') eq 'integer' } @{ $relation->{columns} };

	return pick(grep { $_->{distinct} >= min(40, $relation->{rows}) } @keys) // pick(@keys);
}

sub subquery
{
	my $from = table();
	my $scope = $from->{columns};
	my @values = (integer_key($from), map { expression($scope, depth()) } 1 .. 4);
	my $sql = 'SELECT ' . list(@values) . " FROM $from->{sql}" . clause('WHERE', maybe_predicate(0.6, $scope));

	return nest('subquery', $sql . pick('', '', ' OFFSET 0'), \@values, $from->{rows});
}

# A branch's value for a column that is of the type of the first branch's.
sub value_like
{
	my ($first, $scope) = @_;
	my @alike = grep { $_->{type} eq $first->{type} } @$scope;
	my $value = @alike && chance(0.8) ? pick(@alike) : constant($first, chance(0.3) ? 'NULL' : ());

	return { %$value, sql => "$value->{sql}::$first->{type}" };
}

sub union
{
	my @from = map { weighted(8 => \&table, 1 => \&grouped_subquery, 1 => sub { joined(2) })->() } 0 .. between(1, 2);
	my @first = map { expression($from[0]{columns}, weighted(4 => 0, 1 => 1)) } 1 .. 3;
	my @branches = (\@first, map { my $scope = $_->{columns}; [ map { value_like($_, $scope) } @first ] } @from[ 1 .. $#from ]);
	my @keys = map { integer_key($_) } @from;
	my $sql = join ' UNION ALL ', map {
		"SELECT $keys[$_]{sql}::int8, " . list(@{ $branches[$_] }) . " FROM $from[$_]{sql}"
		  . clause('WHERE', maybe_predicate(0.4, $from[$_]{columns}))
	} 0 .. $#from;
	my @values = map {
		my $place = $_;

		derive('', [ map { $_->[$place] } @branches ],
			twins => scalar($first[$place]{type} =~ /numeric|float|bpchar/))
	} 0 .. $#first;
	my $key = derive('', \@keys, type => 'int8', pool => 'integer', distinct => min(map { $_->{distinct} // 1 } @keys));

	return nest('UNION ALL', $sql, [ $key, @values ], sum(map { $_->{rows} } @from));
}

sub grouped_subquery
{
	my ($from) = @_;

	$from //= table();

	my $key = integer_key($from);
	my ($sql, $values) = grouping($from, [ maybe_predicate(0.4, $from->{columns}) ], $key);

	return nest('grouped subquery', $sql, $values, min($from->{rows}, $key->{distinct} // $MOST_ROWS));
}

sub distinct_subquery
{
	my $from = table();
	my @values = (integer_key($from), map { canonical($_) } group_keys($from->{columns}));

	return nest('SELECT DISTINCT', 'SELECT DISTINCT ' . list(@values) . " FROM $from->{sql}", \@values, $from->{rows});
}

sub source
{
	return weighted(40 => \&table, 3 => \&subquery, 2 => \&grouped_subquery, 1 => \&distinct_subquery, 3 => \&union)
	  ->();
}

# Returns a column of each relation, from one pool.
sub key_pair
{
	my ($left, $right) = @_;
	my %offered = map { ($_->{pool} // '') => 1 } @{ $right->{columns} };
	my $x = column([ grep { $_->{pool} && $offered{ $_->{pool} } } @{ $left->{columns} } ]);

	return ($x, column([ grep { ($_->{pool} // '') eq $x->{pool} } @{ $right->{columns} } ]));
}

# Adds keys until the join is small.  Returns its conditions, and its rows.
sub join_conditions
{
	my ($left, $right) = @_;
	my $rows = $left->{rows} * $right->{rows};
	my (@conditions, %used);

	for (1 .. 8)
	{
		my ($x, $y) = chance(0.35) ? map { integer_key($_) } $left, $right : key_pair($left, $right);
		my $x_sql = $x->{sql};

		next if $used{$x}++ || $used{$y}++;
		$x_sql = tag('join on an expression', "($x_sql / 2)") if kind($x) eq 'integer' && chance(0.06);
		push @conditions, tag('join on ' . kind($x), "$x_sql = $y->{sql}");
		$rows /= max(map { $_->{distinct} } $x, $y);
		last if $rows <= $JOIN_ROWS && chance(0.92);
	}
	$conditions[0] = tag('join on several keys', $conditions[0]) if @conditions > 1;
	push @conditions, map { tag('further join condition', $_) }
	  maybe_predicate(0.25, [ map { @{ $_->{columns} } } $left, $right ]);
	return (\@conditions, $rows);
}

sub joined
{
	my ($count) = @_;

	return source() if $count == 1;

	my $on_right = chance(0.5) ? int($count / 2) : between(1, $count - 1);
	my ($left, $right) = map { joined($_) } $count - $on_right, $on_right;
	my $type = weighted(6 => 'INNER', 3 => 'LEFT', 1.5 => 'RIGHT', 1.5 => 'FULL');
	my ($conditions, $rows) = join_conditions($left, $right);
	my $sql = "($left->{sql} $type JOIN $right->{sql}" . clause('ON', @$conditions) . ')';

	$sql = tag(min($on_right, $count - $on_right) > 1 ? 'bushy joins' : 'chain of joins', $sql) if $count > 2;
	return {
		sql => tag("\L$type join", $sql),
		sources => $count,
		columns => [ map { @{ $_->{columns} } } $left, $right ],
		rows => max($rows, $type =~ /LEFT|FULL/ ? $left->{rows} : 0, $type =~ /RIGHT|FULL/ ? $right->{rows} : 0)
	};
}

sub from_clause
{
	return joined(weighted(10 => 1, 7 => 2, 2 => 3, 1 => 4));
}

# Conditions with a subquery

sub exists_test
{
	my ($outer) = @_;
	my $inner = joined(weighted(9 => 1, 1 => 2));
	my ($conditions) = join_conditions($outer, $inner);
	my $sql = "EXISTS (SELECT FROM $inner->{sql}" . clause('WHERE', @$conditions) . ')';

	return chance(0.5) ? tag('semi join', $sql) : tag('anti join', "NOT $sql");
}

# Under an OR it is no join, but a hash table or a subquery for each row.
sub optional_exists_test
{
	my ($outer) = @_;
	my $inner = table();
	my ($x, $y) = key_pair($outer, $inner);

	return in_test($outer) if $outer->{rows} * $inner->{rows} > $CORRELATED_PAIRS;
	return tag('EXISTS under OR',
		    '(' . predicate($outer->{columns}, 0) . ' OR ' . pick('', 'NOT ') . "EXISTS (SELECT FROM $inner->{sql}"
		  . clause('WHERE', "$x->{sql} = $y->{sql}", maybe_predicate(0.4, $inner->{columns})) . '))');
}

sub in_test
{
	my ($outer) = @_;
	my $inner = source();
	my ($x, $y) = key_pair($outer, $inner);
	my @conditions = (maybe_predicate(0.6, $inner->{columns}), chance(0.6) ? "$y->{sql} IS NOT NULL" : ());
	my $sql = "IN (SELECT $y->{sql} FROM $inner->{sql}" . clause('WHERE', @conditions) . ')';

	return chance(0.4) ? tag('semi join', "$x->{sql} $sql") : tag('NOT IN', "$x->{sql} NOT $sql");
}

sub init_plan_test
{
	my ($outer) = @_;
	my $inner = source();
	my ($x, $y) = map { column($_->{columns}, 'integer numeric') } $outer, $inner;

	return tag('InitPlan',
		    "$x->{sql} " . pick(qw(< >= <>)) . ' (SELECT ' . pick(qw(min max max avg)) . "($y->{sql}) FROM $inner->{sql}"
		  . clause('WHERE', maybe_predicate(0.5, $inner->{columns})) . ')');
}

# Stock PostgreSQL scans the inner table for each outer row.
sub correlated_test
{
	my ($outer) = @_;
	my $inner = table();
	my ($keys) = join_conditions($outer, $inner);
	my ($x, $y) = map { column($_->{columns}, 'integer numeric') } $outer, $inner;
	my $value = pick('', '', '0.5 * ') . pick(qw(min max sum avg count)) . "($y->{sql})";

	# In a larger join it may be run for every pair of an early one, which takes minutes.
	return init_plan_test($outer)
	  if ($outer->{sources} // 1) > 2 || $outer->{rows} * $inner->{rows} > $CORRELATED_PAIRS;
	return tag('correlated aggregate',
		    "$x->{sql} " . pick(qw(< >= = <>)) . " (SELECT $value FROM $inner->{sql}"
		  . clause('WHERE', @$keys, maybe_predicate(0.3, $inner->{columns})) . ')');
}

sub conditions
{
	my ($from) = @_;

	my $test = weighted(
		5 => \&exists_test,
		1 => \&optional_exists_test,
		3 => \&in_test,
		2 => \&init_plan_test,
		1.5 => \&correlated_test);

	return (maybe_predicate(0.65, $from->{columns}), chance(0.22) ? $test->($from) : ());
}

# Aggregates.  Each takes a scope, and returns a call's value.

sub call
{
	my ($name, $x, %facts) = @_;

	return derive(tag("$name of " . kind($x), "$name($x->{sql})"), [$x], %facts);
}

sub count_call
{
	my ($scope) = @_;
	my $x = expression($scope, depth());
	my $sql = weighted(
		3 => tag('count', 'count(*)'),
		2 => tag('count', "count($x->{sql})"),
		2 => tag('count DISTINCT', "count(DISTINCT $x->{sql})"));

	return { sql => $sql, type => 'int8', bound => $MOST_ROWS, samples => [ 0, 1, 2, 5, 30 ] };
}

sub sum_call
{
	my ($scope) = @_;
	my $x = expression($scope, depth(), 'integer numeric float');
	my $total = $x->{bound} * $MOST_ROWS;
	my %sum_types = (int2 => 'int8', int4 => 'int8', int8 => 'numeric');

	# A sum of floats must not depend on the order of its terms.
	return count_call($scope)
	  if kind($x) eq 'float' && $total * ($x->{grain} // 1) >= ($x->{type} eq 'float4' ? 2**24 : 2**53);
	return call('sum', $x, type => $sum_types{ $x->{type} } // $x->{type}, bound => $total) if chance(0.65);
	return call('avg', $x, type => kind($x) eq 'float' ? 'float8' : 'numeric', grain => infinity(), twins => 1);
}

sub spread_call
{
	my ($scope) = @_;
	my $x = expression($scope, depth(), 'integer numeric');
	my $name = pick(qw(variance var_samp var_pop stddev stddev_samp stddev_pop));

	return derive(tag('variance', "$name($x->{sql})"), [$x],
		type => 'numeric', bound => 4 * $x->{bound}**2, grain => infinity(), special => 1, twins => 1);
}

sub extreme_call
{
	my ($scope) = @_;
	my $x = expression($scope, depth(), 'integer numeric float date timestamp timestamptz text');

	return call(pick(qw(min max)), $x);
}

sub aggregate
{
	my ($scope) = @_;
	my $maker = weighted(3 => \&count_call, 5 => \&sum_call, 0.3 => \&spread_call, 3 => \&extreme_call);
	my $value = $maker->($scope);

	$value->{sql} .= tag('FILTER', ' FILTER (WHERE ' . predicate($scope, between(0, 1)) . ')') if chance(0.1);
	return $maker == \&extreme_call ? canonical($value) : $value;
}

sub distinct_call
{
	my ($scope) = @_;
	my $name = pick(qw(count count sum));
	my $x = expression($scope, depth(), $name eq 'sum' ? 'integer' : ());
	my $filter = chance(0.1) ? ' FILTER (WHERE ' . predicate($scope, 0) . ')' : '';

	return { sql => "$name(DISTINCT $x->{sql})$filter" };
}

sub group_keys
{
	my ($scope) = @_;

	return map {
		chance(0.04)
		  ? { type => 'bool', samples => ['true'], sql => predicate($scope, 0) }
		  : expression($scope, weighted(8 => 0, 3 => 1))
	} 1 .. weighted(3 => 0, 5 => 1, 2 => 2, 0.5 => 3);
}

# Returns the query and its values, of which the keys come first.
sub grouping
{
	my ($from, $conditions, @keys) = @_;
	my @aggregates = map { aggregate($from->{columns}) } 1 .. weighted(4 => 1, 3 => 2, 1 => 4);
	my @values = ((map { canonical($_) } @keys), @aggregates);
	my @having = map { tag('HAVING', $_) } maybe_predicate(0.15, [ @aggregates, aggregate($from->{columns}) ]);

	push @values, expression(\@aggregates, 1) if chance(0.1);

	my $sql = 'SELECT ' . list(@values) . " FROM $from->{sql}" . clause('WHERE', @$conditions);

	$sql .= ' GROUP BY ' . join ', ', map { tag('GROUP BY ' . kind($_), $_->{sql}) } @keys if @keys;
	return ($sql . clause('HAVING', @having), \@values);
}

# Sorts by a random column, and then by those that tell the rows apart.
sub top_rows
{
	my ($columns, $telling) = @_;
	my @order = map { $_ . pick('', '', ' DESC', ' DESC', ' NULLS FIRST', ' DESC NULLS LAST') }
	  uniq between(1, $columns), 1 .. $telling;

	return tag('ORDER BY LIMIT',
		' ORDER BY ' . join(', ', @order) . ' LIMIT {int4:' . pick(1, 3, 10, 100) . '}' . pick('', '', '', ' OFFSET 2'));
}

# Whole queries.  Each returns its SQL, and any facts for random_query().

sub row_query
{
	my $from = from_clause();
	my $ordered = chance(0.15);
	my @values = map { expression($from->{columns}, depth()) } 1 .. between(1, 3);

	@values = map { canonical($_) } @values if $ordered;
	return (
		tag('no aggregate', 'SELECT ') . list(@values) . " FROM $from->{sql}"
		  . clause('WHERE', conditions($from))
		  . ($ordered ? top_rows(scalar @values, scalar @values) : ''),
		ordered => $ordered);
}

sub aggregate_query
{
	my ($from) = @_;

	$from //= from_clause();

	my @keys = group_keys($from->{columns});
	my ($sql, $values) = grouping($from, [ conditions($from) ], @keys);

	return tag('no GROUP BY', $sql) unless @keys;
	return $sql if chance(0.75);
	return ($sql . top_rows(scalar @$values, scalar @keys), ordered => 1);
}

sub distinct_query
{
	my $from = from_clause();
	my $scope = $from->{columns};
	my @keys = group_keys($scope);
	my @values = ((map { canonical($_) } @keys), map { aggregate($scope) } 1 .. between(0, 2));
	my @calls = map { distinct_call($scope) } 1 .. between(2, 3);

	return tag('several DISTINCTs', 'SELECT ') . list(@values, @calls) . " FROM $from->{sql}"
	  . clause('WHERE', conditions($from))
	  . (@keys ? ' GROUP BY ' . list(@keys) : '');
}

# A program cannot compute the first key.
sub opaque_key_query
{
	my $from = from_clause();
	my @parts = map { expression($from->{columns}, weighted(3 => 0, 1 => 1))->{sql} } 1, 2;
	my $key = pick("md5($parts[0]::text)", "length(concat($parts[0], $parts[1]))", "pg_typeof($parts[0])::text");
	my ($sql) = grouping($from, [ conditions($from) ], { type => 'text', sql => tag('opaque key', $key) },
		chance(0.3) ? group_keys($from->{columns}) : ());

	return $sql;
}

sub set_operation_query
{
	my @from = map { table() } 0 .. between(1, 2);
	my @places = map { between(0, $#{ $from[0]{columns} }) } 0 .. between(0, 1);
	my ($sql, @operands) = map {
		'SELECT ' . list(map { canonical($_) } @{ $_->{columns} }[@places]) . " FROM $_->{sql}"
		  . clause('WHERE', maybe_predicate(0.5, $_->{columns}))
	} @from;

	$sql .= pick(' UNION', ' INTERSECT', ' EXCEPT') . pick('', '', '', ' ALL') . " $_" for @operands;
	return tag('set operation', $sql);
}

sub keyless_join_query
{
	my ($left, $right) = (table(), table('tiny'));
	my ($x, $y) = key_pair($left, $right);
	my $condition = "$x->{sql} <> $y->{sql}" . pick('', ' AND ' . predicate($right->{columns}, 0));
	my $type = pick(qw(INNER LEFT RIGHT));
	my $scope = [ map { @{ $_->{columns} } } $left, $right ];

	return (grouping($left, [ pick('', 'NOT ') . "EXISTS (SELECT FROM $right->{sql} WHERE $condition)" ]))[0]
	  if $left->{rows} * $right->{rows} > $MOST_ROWS;
	return (grouping({ sql => tag('join without a key', "$left->{sql} $type JOIN $right->{sql} ON $condition"), columns => $scope },
			[], group_keys($scope)))[0];
}

sub select_distinct_query
{
	my $from = from_clause();
	my @values = map { canonical($_) } column($from->{columns}), group_keys($from->{columns});
	my $ordered = chance(0.25);

	return (
		tag('SELECT DISTINCT', 'SELECT DISTINCT ') . list(@values) . " FROM $from->{sql}"
		  . clause('WHERE', conditions($from))
		  . ($ordered ? top_rows(scalar @values, scalar @values) : ''),
		ordered => $ordered);
}

sub grouping_sets
{
	my (@keys) = @_;
	my @sets = map { '(' . list(grep { chance(0.5) } @keys) . ')' } 1 .. between(1, 3);

	return weighted(
		3 => 'ROLLUP (' . list(@keys) . ')',
		2 => 'CUBE (' . list(@keys) . ')',
		1 => "($keys[0]{sql}), ROLLUP (" . list(@keys) . ')',
		3 => 'GROUPING SETS (' . join(', ', @sets, map { "($_->{sql})" } @keys) . ')');
}

# Some are joined with a table, or grouped again.
sub grouping_sets_query
{
	my $from = from_clause();
	my @keys = (integer_key($from), group_keys($from->{columns}));
	my @aggregates = map { aggregate($from->{columns}) } 1 .. between(1, 3);
	my $mask = { sql => 'GROUPING(' . list(@keys) . ')', type => 'int4', bound => 16, samples => [ 0, 1, 3 ] };
	my @values = ((map { canonical($_) } @keys), $mask, @aggregates);
	my $sql = tag('grouping sets', 'SELECT ') . list(@values) . " FROM $from->{sql}"
	  . clause('WHERE', conditions($from))
	  . ' GROUP BY ' . grouping_sets(@keys)
	  . clause('HAVING', maybe_predicate(0.2, [ $mask, @aggregates ]));

	return $sql if chance(0.6);
	return ($sql . top_rows(scalar @values, @keys + 1), ordered => 1) if chance(0.4);

	my $groups = nest('grouped subquery', $sql, \@values, $from->{rows});
	my $other = table('tiny');

	return aggregate_query($groups) if chance(0.5);
	return "SELECT $other->{columns}[0]{sql}, " . list(@{ $groups->{columns} })
	  . " FROM $groups->{sql} JOIN $other->{sql} ON $groups->{columns}[0]{sql} = " . integer_key($other)->{sql};
}

# Each group is compared with an aggregate of some groups.
sub with_query
{
	my $from = table();
	my ($outer, $inner) = map { integer_key($from)->{sql} } 1, 2;
	my $x = column($from->{columns}, 'integer numeric');
	my $value = pick('', '1.2 * ') . pick(qw(min max sum avg)) . '(y.total)';

	return tag('correlated with WITH',
		    "WITH w AS (SELECT $outer % 10 AS k, $inner % 50 AS j, sum($x->{sql}) AS total FROM $from->{sql} GROUP BY 1, 2) "
		  . 'SELECT k, j FROM w x WHERE total ' . pick(qw(< >= = <>)) . " (SELECT $value FROM w y WHERE y.k = x.k)");
}

# Its readers must agree, whether it is stored or computed for each.
sub shared_with_query
{
	my $body = chance(0.6) ? grouped_subquery() : weighted(1 => \&distinct_subquery, 1 => \&subquery)->();
	my @values = @{ $body->{columns} };
	my ($left, $right) = map { nest('shared WITH', 'TABLE w', \@values, $body->{rows}) } 1, 2;
	my ($conditions, $rows) = join_conditions($left, $right);
	my ($sql, %facts) = aggregate_query(
		{
			sql => "($left->{sql} JOIN $right->{sql}" . clause('ON', @$conditions) . ')',
			sources => 3,
			columns => [ map { @{ $_->{columns} } } $left, $right ],
			rows => $rows
		});

	return ('WITH w AS (SELECT ' . list(@values) . " FROM $body->{sql}) $sql", %facts);
}

sub nested_aggregate_query
{
	my $from = grouped_subquery(joined(between(1, 2)));

	return aggregate_query({ %$from, sql => tag('aggregate of aggregates', $from->{sql}) });
}

sub correlated_query
{
	my $outer = table('tiny');
	my $inner = joined(weighted(3 => 1, 1 => 2));
	my ($x, $y) = key_pair($outer, $inner);
	my $both = [ map { @{ $_->{columns} } } $outer, $inner ];
	my @conditions = ("$y->{sql} " . pick(qw(= = <>)) . " $x->{sql}", maybe_predicate(0.4, $both));
	my $id = $outer->{columns}[0]{sql};

	if (chance(0.5))
	{
		my ($sql) = grouping($inner, \@conditions, group_keys($inner->{columns}));

		return tag('LATERAL', "SELECT $id, l.* FROM $outer->{sql} LEFT JOIN LATERAL ($sql) l ON true");
	}

	my $value = aggregate($inner->{columns});

	$value->{sql} = "(SELECT $value->{sql} FROM $inner->{sql}" . clause('WHERE', @conditions) . ')';
	return tag('correlated subquery',
		chance(0.6)
		? "SELECT $id, $value->{sql} FROM $outer->{sql}"
		: "SELECT $id FROM $outer->{sql} WHERE " . predicate([$value], 0));
}

# The one expression that can fail stands at the top and under no LIMIT, where
# every plan evaluates it on the same rows.
sub hazardous_query
{
	$with_extremes = 1;

	my $from = table();
	my ($value, $guard) = hazard($from->{columns});
	my $place = pick('nowhere', 'nowhere', 'WHERE', 'CASE', 'FILTER', 'join');
	my @conditions = (maybe_predicate(0.5, $from->{columns}), $place eq 'WHERE' ? $guard : ());
	my $name = pick(qw(sum max count), $place eq 'FILTER' ? () : '');
	my $key = $name && chance(0.5) ? ' GROUP BY ' . integer_key($from)->{sql} : '';

	# Rows that find no partner do not count either.
	$from->{sql} .= " JOIN (SELECT id FROM medium WHERE id < 300) m ON m.id = $from->{columns}[0]{sql} AND $guard"
	  if $place eq 'join';
	$value = "CASE WHEN $guard THEN $value END" if $place eq 'CASE';
	$value = "$name($value)" . ($place eq 'FILTER' ? " FILTER (WHERE $guard)" : '');
	return (
		tag($place eq 'nowhere' ? 'possible error' : 'error kept out', "SELECT $value FROM $from->{sql}")
		  . clause('WHERE', @conditions) . $key,
		may_fail => $place eq 'nowhere');
}

# Returns { sql, arguments, features, ordered, may_fail }.
sub random_query
{
	$aliases = 0;
	$with_extremes = chance(0.05);

	my ($marked, %facts) = weighted(
		26 => \&row_query,
		46 => \&aggregate_query,
		3 => \&opaque_key_query,
		2 => \&set_operation_query,
		2 => \&keyless_join_query,
		5 => \&grouping_sets_query,
		3 => \&select_distinct_query,
		1 => \&with_query,
		2 => \&shared_with_query,
		3 => \&distinct_query,
		5 => \&nested_aggregate_query,
		4 => \&correlated_query,
		5 => \&hazardous_query)->();
	my ($sql, $features, $arguments) = finish($marked, chance(0.12) ? 0.7 : 0);

	push @$features, 'parameters' if @$arguments;
	return { %facts, sql => $sql, features => $features, arguments => $arguments };
}

1;
