#include "diagnose/origin.h"
#include "diagnose/snapshot.h"
#include "unit/diagnose_fixture.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define INSIDE_MPI                                           \
    "{'module':'libibverbs.so.1','function':'ibv_poll_cq'}," \
    "{'module':'libmpi.so.40','function':'PMPI_Wait'},"      \
    "{'module':'libpair.so.0','function':'exchange'},"

static void assert_labels(const char *snapshot_text, const char *expected)
{
    json_t *snapshot = fixture_json(snapshot_text);
    origin_adopt_packaged(json_object_get(snapshot, "stack"));
    struct strvec labels = {0};
    snapshot_labels(snapshot, &labels);
    char *text = strvec_join(&labels, " ");
    assert_string_equal(text, expected);
    free(text);
    strvec_clear(&labels);
    json_decref(snapshot);
}

static void a_packaged_application_has_its_own_functions_as_its_place(void **state)
{
    (void)state;
    assert_labels("{'stack':[" INSIDE_MPI "{'module':'libpair.so.0','function':'run'},"
                  "{'module':'pair','offset':'0x11'},"
                  "{'module':'libc.so.6','function':'__libc_start_main'}]}",
                  "PMPI_Wait exchange run");
}

static void a_library_is_not_adopted_below_the_users_code_or_python(void **state)
{
    (void)state;
    assert_labels("{'stack':[" INSIDE_MPI "{'module':'solver','function':'main','user':true}]}",
                  "exchange main");
    assert_labels("{'stack':[" INSIDE_MPI "{'module':'python3.11','function':'Py_RunMain'}]}", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packaged_application_has_its_own_functions_as_its_place),
        cmocka_unit_test(a_library_is_not_adopted_below_the_users_code_or_python),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
