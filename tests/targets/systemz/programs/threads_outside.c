int shared_word = 40;
__thread int outside = 100;
