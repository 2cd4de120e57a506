// SPDX-License-Identifier: LGPL-2.1-or-later

int main (string[] arguments) {
    Environment.set_variable ("CUG_DEVICE", "cpu", false);

    if (arguments.length == 3 && arguments[1] == "--child") {
        succeed (set_up);
        succeed (() => run_child (arguments[2]));
        return 0;
    }

    Test.init (ref arguments);
    succeed (set_up);
    add_memory_tests ();
    add_kernel_tests ();
    add_graph_tests ();
    add_control_flow_tests ();
    add_port_tests ();
    add_property_tests ();
    add_resource_tests ();
    add_async_tests ();
    add_saving_tests ();
    add_profile_tests ();
    add_collective_tests ();
    add_process_tests ();
    return Test.run ();
}
