/*
 * column_list.c
 *		Check the column definition list of hashpart_scan().
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "sql/column_list.h"

List *
hp_column_list_names(TupleDesc list)
{
	List *names = NIL;

	if (list->natts < HP_FIRST_ARRAY ||
		TupleDescAttr(list, 0)->atttypid != INT4OID ||
		TupleDescAttr(list, 1)->atttypid != INT8OID)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("column list must start with an integer and a bigint"),
			 errhint(
				 "Begin with AS (partition_id int, start_offset bigint, ...).")));

	for (int i = HP_FIRST_ARRAY; i < list->natts; i++)
		names = lappend(names, NameStr(TupleDescAttr(list, i)->attname));
	return names;
}

/* Values are never converted, so a modifier must be one that they have. */
static bool
holds_column(Oid element, int32 modifier, Form_pg_attribute column)
{
	int32 column_modifier = column->atttypmod;

	return getBaseTypeAndTypmod(element, &modifier) ==
			   getBaseTypeAndTypmod(column->atttypid, &column_modifier) &&
		   (modifier < 0 || modifier == column_modifier);
}

static int
errhint_declaration(Form_pg_attribute column)
{
	char *type = format_type_with_typemod(column->atttypid, column->atttypmod);

	if (!OidIsValid(get_array_type(column->atttypid)))
		return errhint(
			"There are no arrays of that type. Use CREATE DOMAIN name AS %s, and declare an array of the domain.",
			type);
	return errhint("Declare it as %s[].", type);
}

Oid
hp_column_list_element(Form_pg_attribute entry, Form_pg_attribute column)
{
	Oid element = get_element_type(entry->atttypid);

	/* int2vector and oidvector have elements too, but other rules. */
	if (!OidIsValid(element) || get_array_type(element) != entry->atttypid ||
		!holds_column(element, entry->atttypmod, column))
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg(
				 "column \"%s\" is declared as %s, which is not an array of its source type %s",
				 NameStr(entry->attname),
				 format_type_with_typemod(entry->atttypid, entry->atttypmod),
				 format_type_with_typemod(column->atttypid, column->atttypmod)),
			 errhint_declaration(column)));
	return element;
}
