# A session with the program "duckdb" on the path.  Its tables are in its own
# memory, and it has as many threads as PostgreSQL has processes.
package Bench::DuckDB;

use strict;
use warnings;

use parent 'Bench::Session';

use File::Temp;
use List::Util qw(all max);
use Scalar::Util qw(looks_like_number);

use Bench qw(session sql stock workers);

sub new
{
	my ($class) = @_;
	my $self = $class->run('.print', qw(duckdb -bail -list -noheader -nullvalue), '');

	$self->query('SET threads = ' . (workers() + 1));
	return $self;
}

sub describe
{
	my ($self) = @_;

	return $self->query(
		q{SELECT format('DuckDB {}, {} threads', version(), current_setting('threads'))});
}

# Takes a table from PostgreSQL.  Every core exports a range of its pages.
sub copy_table
{
	my ($self, $name) = @_;
	my $folder = File::Temp->newdir;
	my @writers = map { session() } 0 .. workers();
	my $step = 1 + sql("SELECT relpages / ${\ scalar @writers} FROM pg_class WHERE oid = '$name'::regclass");
	my $columns = sql(<<~"SQL");
		SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = '$name'::regclass AND attnum > 0
		SQL

	while (my ($part, $writer) = each @writers)
	{
		$writer->start(
			sprintf q{\copy (SELECT * FROM %s WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)') TO '%s' CSV HEADER},
			$name, $part * $step, ($part + 1) * $step, "$folder/$part.csv");
	}
	$_->finish for @writers;
	$self->query("CREATE TABLE $name ($columns)");
	$self->load($name, $folder);
	return;
}

# Appends the folder's CSV files to a table.
sub load
{
	my ($self, $name, $folder) = @_;

	$self->query("COPY $name FROM '$folder/*.csv' (HEADER)");
	return;
}

# DuckDB does not pad char(n), and divides in floating point.
sub same_value
{
	my (@given) = @_;
	my ($ours, $theirs) = map { s/ +$//r } @given;

	return $ours eq $theirs
	  || "$ours$theirs" =~ /[.]/
	  && looks_like_number($ours)
	  && looks_like_number($theirs)
	  && abs($ours - $theirs) <= 1e-12 * max(abs $ours, 1);
}

sub same_rows
{
	my (@given) = @_;
	my ($ours, $theirs) = map { [ map { split /[|]/, $_, -1 } sort split /\n/, s/ +[|]/|/gr ] } @given;

	return @$ours == @$theirs
	  && all { same_value($ours->[$_], $theirs->[$_]) } 0 .. $#$ours;
}

# For Bench::compare()
sub variant
{
	my ($self, $sql) = @_;

	return stock('DuckDB', $sql, connection => $self, same => \&same_rows);
}

1;
