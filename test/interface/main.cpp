// The records are never called. That they compile, link and load is the test.
int main() {}
